import { createServer, type IncomingMessage } from 'node:http';
import type { Duplex } from 'node:stream';
import { type Conversation, errorReply, type Route } from './conversation.js';
import { proxyConnect, proxyRequest } from './egress-proxy.js';
import type { Json, Reply } from './protocols/protocol.js';
import { parseObject } from './protocols/read-reply.js';

const MAX_REQUEST_BYTES = 64 * 2 ** 20;
const NOT_FORWARDED =
  /^(host|authorization|(x-)?api-key|cookie|connection|keep-alive|upgrade|expect|te|transfer-encoding|accept-encoding|content-.*|proxy-.*|x-forwarded-.*|openai-(organization|project))$/;

export interface GatewayOptions {
  /** By path. Nothing else reaches the provider. */
  routes: Record<string, Route>;
  /** The other hosts that the agent may reach, with the gateway as its HTTP proxy. */
  allowedHosts: string[];
}

/** One agent run's only way out of its sandbox. It listens on no port: give it the tunnel's connections. */
export function createGateway(conversation: Conversation, { routes, allowedHosts }: GatewayOptions) {
  async function answer(request: IncomingMessage): Promise<Reply | undefined> {
    const body = await readBody(request).catch(() => undefined);
    const [path = '', query] = (request.url ?? '').split('?');
    const route = Object.hasOwn(routes, path) && request.method === 'POST' ? routes[path] : undefined;
    if (!route) return errorReply(404, `Only model calls are served here: POST ${Object.keys(routes).join(', ')}.`);
    if (!body) return conversation.refuse('The request must be a JSON object of at most 64 MB.');
    const url = query === 'beta=true' && !route.url.includes('?') ? `${route.url}?${query}` : route.url;
    const headers = Object.entries(request.headers).filter(([name]) => !NOT_FORWARDED.test(name));
    return conversation.answer(
      { ...route, url },
      Object.fromEntries(headers.map(([name, value]) => [name, String(value)])),
      body,
    );
  }

  const server = createServer(async (request, response) => {
    if (!request.url?.startsWith('/')) return proxyRequest(request, response, allowedHosts);
    const reply = await answer(request);
    if (reply) response.writeHead(reply.status, { 'content-type': reply.contentType }).end(reply.body);
  });
  server.on('connect', (request, client, head) => proxyConnect(request, client, head, allowedHosts));
  return (connection: Duplex): void => void server.emit('connection', connection);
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
