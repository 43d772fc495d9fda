import { type IncomingMessage, type ServerResponse, request as send } from 'node:http';
import { connect } from 'node:net';
import { type Duplex, pipeline } from 'node:stream';

const REFUSAL = 'This host is not in egress_allow_hosts.';

/** Hosts are matched exactly, on any port. */
function allowedUrl(text: string, hosts: string[]): URL | undefined {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  return url?.protocol === 'http:' && hosts.some((host) => host.toLowerCase() === url.hostname) ? url : undefined;
}

/** Serves a plain HTTP request that was sent to the gateway as a proxy. */
export function proxyRequest(request: IncomingMessage, response: ServerResponse, hosts: string[]): void {
  const url = allowedUrl(request.url ?? '', hosts);
  if (!url) return void response.writeHead(403).end(REFUSAL);
  const outgoing = send(url, { method: request.method, headers: { ...request.headers, host: url.host } }, (reply) =>
    pipeline(reply, response.writeHead(reply.statusCode ?? 502, reply.headers), () => {}),
  );
  outgoing.on('error', () => (response.headersSent ? response.destroy() : response.writeHead(502).end()));
  response.on('close', () => outgoing.destroy());
  request.pipe(outgoing);
}

/** Serves a CONNECT, which is how a client reaches an HTTPS host through a proxy. */
export function proxyConnect(request: IncomingMessage, client: Duplex, head: Buffer, hosts: string[]): void {
  const url = allowedUrl(`http://${request.url}`, hosts);
  if (!url) return void client.end(`HTTP/1.1 403 Forbidden\r\nconnection: close\r\n\r\n${REFUSAL}`);
  const server = connect(Number(url.port || 80), url.hostname, () => {
    client.write('HTTP/1.1 200 Connection Established\r\n\r\n');
    server.write(head);
    client.pipe(server).pipe(client);
  });
  server.on('error', () => client.destroy());
  client.on('close', () => server.destroy());
}
