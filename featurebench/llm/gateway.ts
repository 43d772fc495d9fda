import { createHash } from 'node:crypto';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { Duplex } from 'node:stream';
import { type Conversation, errorReply, type Route } from './conversation.js';
import { proxyConnect, proxyRequest } from './egress-proxy.js';
import { eventReply, type Json, type Reply } from './protocols/protocol.js';
import { parseObject } from './protocols/read-reply.js';

const MAX_REQUEST_BYTES = 64 * 2 ** 20;
const NOT_FORWARDED =
  /^(host|authorization|(x-)?api-key|cookie|connection|keep-alive|upgrade|expect|te|transfer-encoding|accept-encoding|content-.*|proxy-.*|x-forwarded-.*|openai-(organization|project))$/;

export interface GatewayOptions {
  /** By path. Nothing else reaches the provider. */
  routes: Record<string, Route>;
  /** The other hosts that the agent may reach, with the gateway as its HTTP proxy. */
  allowedHosts: string[];
  pingSeconds?: number;
}

/** One agent run's only way out of its sandbox. It listens on no port: give it the tunnel's connections. */
export function createGateway(conversation: Conversation, { routes, allowedHosts, pingSeconds = 30 }: GatewayOptions) {
  // Calls whose client gave up waiting, by request. If it asks again it gets that reply, which is already paid for.
  const orphans = new Map<string, Promise<Reply | undefined>>();

  async function serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const body = await readBody(request).catch(() => undefined);
    const [path = '', query] = (request.url ?? '').split('?');
    const route = Object.hasOwn(routes, path) && request.method === 'POST' ? routes[path] : undefined;
    if (!route)
      return send(response, errorReply(404, `Only model calls are served: POST ${Object.keys(routes).join(', ')}.`));
    if (!body) return send(response, conversation.refuse('The request must be a JSON object of at most 64 MB.'));
    const url = query === 'beta=true' && !route.url.includes('?') ? `${route.url}?${query}` : route.url;
    const kept = Object.entries(request.headers).filter(([name]) => !NOT_FORWARDED.test(name));
    const headers = Object.fromEntries(kept.map(([name, value]) => [name, String(value)]));

    const identity = createHash('sha1').update(path).update(JSON.stringify(body)).digest('hex');
    const answering = orphans.get(identity) ?? conversation.answer({ ...route, url }, headers, body);
    orphans.delete(identity);
    const pings = body.stream === true ? setInterval(() => ping(response), pingSeconds * 1000).unref() : undefined;
    response.on('close', () => {
      clearInterval(pings);
      if (!response.writableEnded) orphans.set(identity, answering);
    });
    const reply = await answering;
    clearInterval(pings);
    if (reply) send(response, reply);
  }

  const server = createServer((request, response) =>
    request.url?.startsWith('/')
      ? serve(request, response).catch(() => send(response, conversation.refuse('The request is nested too deeply.')))
      : proxyRequest(request, response, allowedHosts),
  );
  server.on('connect', (request, client, head) => proxyConnect(request, client, head, allowedHosts));
  return (connection: Duplex): void => void server.emit('connection', connection);
}

/** A reply is passed on only when it is whole, and clients hang up on a connection that is silent for five minutes. */
function ping(response: ServerResponse): void {
  if (!response.headersSent) response.writeHead(200, { 'content-type': 'text/event-stream' });
  response.write(': waiting\n\n');
}

function send(response: ServerResponse, { status, contentType, body }: Reply): void {
  if (!response.headersSent) response.writeHead(status, { 'content-type': contentType }).end(body);
  else response.end(status === 200 ? body : eventReply([{ type: 'error', ...parseObject(body) }]).body);
}

async function readBody(request: IncomingMessage): Promise<Json | undefined> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of request) {
    size += chunk.length;
    if (size <= MAX_REQUEST_BYTES) chunks.push(chunk);
  }
  return size <= MAX_REQUEST_BYTES ? parseObject(Buffer.concat(chunks).toString()) : undefined;
}
