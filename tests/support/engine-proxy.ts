import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { connect } from 'node:net';
import path from 'node:path';
import Docker from 'dockerode';
import { onTestFinished } from 'vitest';
import { folder } from './files.js';

/**
 * The real engine behind a socket of ours, for the faults that it cannot be made to have. `answer` may give the body
 * of a reply in the engine's place. `attach` may take over joining the two ends of a stream.
 */
export async function engineProxy({
  answer = () => {},
  attach = (client, engine) => client.pipe(engine).pipe(client),
}) {
  const { socketPath } = new Docker().modem;
  const real = typeof socketPath === 'function' ? await socketPath() : socketPath;
  const server = createServer(async (incoming, response) => {
    const { method, headers, url } = incoming;
    const body = await answer(method, new URL(url, 'http://engine'));
    if (body !== undefined) return response.end(body);
    const forward = (reply) => reply.pipe(response.writeHead(reply.statusCode, reply.headers));
    incoming.pipe(
      request({ socketPath: real, path: url, method, headers }, forward).on('error', () => response.destroy()),
    );
  });
  server.on('upgrade', (incoming, client, head) => {
    const engine = connect({ path: real, allowHalfOpen: true });
    const headers = Object.entries(incoming.headers).map(([name, value]) => `${name}: ${value}\r\n`);
    engine.write(Buffer.concat([Buffer.from(`POST ${incoming.url} HTTP/1.1\r\n${headers.join('')}\r\n`), head]));
    for (const socket of [client, engine]) socket.on('error', () => {});
    if (incoming.url.includes('/attach')) attach(client, engine);
    else client.pipe(engine).pipe(client);
  });
  const socket = path.join(folder(), 'podman.sock');
  await once(server.listen(socket), 'listening');
  onTestFinished(() => void server.close());
  return { DOCKER_HOST: `unix://${socket}` };
}
