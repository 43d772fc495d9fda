import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { Duplex } from 'node:stream';
import type { Failure } from './failures.js';
import type { ModelCall } from './ledger.js';
import { isJson, type Json, jsonReply, type Protocol, type Reply } from './protocols/protocol.js';
import type { ReplyStore } from './reply-store.js';
import { callUpstream, type Patience } from './upstream.js';

const MAX_REQUEST_BYTES = 64 * 2 ** 20;
/** An agent that keeps asking after this many refusals is not going to stop by itself. */
const MAX_REFUSALS = 20;
const NOT_FORWARDED =
  /^(host|authorization|(x-)?api-key|cookie|connection|keep-alive|upgrade|expect|te|transfer-encoding|accept-encoding|content-.*|proxy-.*|x-forwarded-.*|openai-(organization|project))$/;

/** Where calls to one path of the gateway go. */
export interface Route {
  protocol: Protocol;
  url: string;
  key: string;
}

export interface GatewayOptions {
  /** By path. Nothing else is served. */
  routes: Record<string, Route>;
  model: string;
  maxSteps: number | null;
  patience: Patience;
  replies: ReplyStore;
  onCall(call: ModelCall): void;
}

/** Why the agent has to be stopped from outside. */
export type Halt = { reason: 'provider_failure'; failure: Failure } | { reason: 'refused' };

/** One agent run's only way to its model. It adds the key, retries, and keeps the step budget. */
export class Gateway {
  /** Completed model calls, replayed ones included. */
  steps = 0;
  replayedSteps = 0;
  refusals = 0;
  budgetSpent = false;
  readonly failures: Failure[] = [];
  /** Rejects if a call cannot be recorded. */
  readonly halted: Promise<Halt>;

  private readonly server = createServer((request, response) => this.serve(request, response));
  private readonly closing = new AbortController();
  private readonly inFlight = new Set<Promise<unknown>>();
  private halt!: (halt: Halt) => void;
  private crash!: (error: unknown) => void;
  private troubled = 0;
  private troubleStart = 0;
  private lostMs = 0;

  constructor(private readonly options: GatewayOptions) {
    this.halted = new Promise((resolve, reject) => {
      this.halt = resolve;
      this.crash = reject;
    });
  }

  /** Serves a connection from the tunnel. The gateway listens on no port. */
  accept(connection: Duplex): void {
    this.server.emit('connection', connection);
  }

  /** Time during which a call was failing and being retried. It is not the agent's. */
  get outageSeconds(): number {
    return (this.lostMs + (this.troubled > 0 ? performance.now() - this.troubleStart : 0)) / 1000;
  }

  async close(): Promise<void> {
    this.closing.abort();
    await Promise.allSettled(this.inFlight);
  }

  private async serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const body = await readBody(request).catch(() => undefined);
    try {
      const reply = await this.answer(request, body);
      response.writeHead(reply.status, { 'content-type': reply.contentType }).end(reply.body);
    } catch (error) {
      if (!this.closing.signal.aborted) this.crash(error);
      response.destroy();
    }
  }

  private async answer(request: IncomingMessage, body: Json | undefined): Promise<Reply> {
    const { routes, model, maxSteps, replies } = this.options;
    const [path = '', query] = (request.url ?? '').split('?');
    const route = Object.hasOwn(routes, path) && request.method === 'POST' ? routes[path] : undefined;
    if (!route) return errorReply(404, `Only model calls are served here: POST ${Object.keys(routes).join(', ')}.`);
    if (!body) return this.refuse('The request must be a JSON object of at most 64 MB.');
    if (body.model !== model) return this.refuse(`This run uses the model ${model}, not ${body.model}.`);

    // A call under way may still fail and give its step back, so wait for it rather than refuse.
    while (maxSteps && this.inFlight.size > 0 && this.steps + this.inFlight.size >= maxSteps) {
      await Promise.race(this.inFlight);
    }
    if (maxSteps && this.steps >= maxSteps) {
      this.budgetSpent = true;
      this.countRefusal();
      return route.protocol.finalMessage('The step budget is spent.', model, body.stream === true);
    }

    const position = [path, route.protocol.history(body).length, Array.isArray(body.tools) && body.tools.length].join();
    const stored = replies.take(position);
    if (stored) {
      this.steps += 1;
      this.replayedSteps += 1;
      return stored;
    }
    const url = query === 'beta=true' && !route.url.includes('?') ? `${route.url}?${query}` : route.url;
    const forwarding = this.forward({ ...route, url }, request, body, position);
    const settled: Promise<unknown> = Promise.allSettled([forwarding]).then(() => this.inFlight.delete(settled));
    this.inFlight.add(settled);
    return forwarding;
  }

  private async forward(route: Route, request: IncomingMessage, body: Json, position: string): Promise<Reply> {
    const { model, patience, replies, onCall } = this.options;
    const kept = Object.entries(request.headers).filter(([name]) => !NOT_FORWARDED.test(name));
    const headers = Object.fromEntries(kept.map(([name, value]) => [name, String(value)]));
    const call = { ...route, headers, body: route.protocol.prepare(body) };
    let failing = false;
    const result = await callUpstream(call, patience, this.closing.signal, ({ failure, usage, seconds }) => {
      onCall({ model, outcome: failure?.type ?? 'completed', usage, seconds });
      if (!failure) return;
      this.failures.push(failure);
      if (!failing && this.troubled++ === 0) this.troubleStart = performance.now() - seconds * 1000;
      failing = true;
    });
    if (failing && --this.troubled === 0) this.lostMs += performance.now() - this.troubleStart - result.seconds * 1000;

    if (!result.failure) {
      replies.add(position, result.reply);
      this.steps += 1;
      return result.reply;
    }
    // A full context is the agent's own doing, and some agents recover from it.
    if (result.failure.type === 'context_overflow' && result.reply) {
      this.countRefusal();
      return result.reply;
    }
    this.halt({ reason: 'provider_failure', failure: result.failure });
    this.closing.abort();
    throw new Error(result.failure.message);
  }

  private refuse(message: string): Reply {
    this.failures.push({ type: 'bad_request', message });
    this.countRefusal();
    return errorReply(400, message);
  }

  private countRefusal(): void {
    this.refusals += 1;
    if (this.refusals >= MAX_REFUSALS) this.halt({ reason: 'refused' });
  }
}

function errorReply(status: number, message: string): Reply {
  return jsonReply(status, { type: 'error', error: { type: 'invalid_request_error', message } });
}

async function readBody(request: IncomingMessage): Promise<Json | undefined> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of request) {
    size += chunk.length;
    if (size > MAX_REQUEST_BYTES) return undefined;
    chunks.push(chunk);
  }
  const body: unknown = JSON.parse(Buffer.concat(chunks).toString());
  return isJson(body) ? body : undefined;
}
