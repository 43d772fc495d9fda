import { createHash } from 'node:crypto';
import type { Failure } from './failures.js';
import type { ModelCall } from './ledger.js';
import { OutageClock } from './outage-clock.js';
import { type Json, jsonReply, type Protocol, type Reply, type Turn } from './protocols/protocol.js';
import { readReply } from './protocols/read-reply.js';
import type { ReplyStore } from './reply-store.js';
import type { Transcript } from './transcript.js';
import { type Attempt, callUpstream, type Patience } from './upstream.js';
import { dollarsFor, NO_USAGE, type Prices, type Usage } from './usage.js';

/** An agent that keeps asking after this many refusals is not going to stop by itself. */
const MAX_REFUSALS = 20;
/** With the retries of one call on top, the cap on requests: a stream that is cut again and again is billed each time. */
const REQUESTS_PER_STEP = 4;

/** Where calls to one path of the gateway go. */
export interface Route {
  protocol: Protocol;
  url: string;
  key: string;
  /** For a call that is not billed and is not a step. */
  free?: true;
}

export interface ConversationOptions {
  /** The only model that may be called, or null for any. */
  model: string | null;
  maxSteps: number | null;
  maxDollars: number | null;
  prices: Prices;
  patience: Patience;
  replies: ReplyStore;
  transcript: Transcript;
  /** Whether the run as a whole may spend no more. */
  outOfMoney(): boolean;
  onCall(call: ModelCall): void;
}

/** Why the agent has to be stopped from outside. */
export type Halt = { reason: 'provider_failure'; failure: Failure } | { reason: 'out_of_money' | 'refused' };

/** The model calls of one agent run, its sub-agents' included: budgets, retries, replay and the record. */
export class Conversation {
  /** Completed model calls, replayed ones included. */
  steps = 0;
  replayedSteps = 0;
  refusals = 0;
  /** The budget that ran out, if one did. */
  spent: 'step_budget' | 'cost_cap' | undefined;
  readonly failures: Failure[] = [];
  /** The last failure of a call that is still being retried. */
  unanswered: Failure | undefined;
  readonly outage = new OutageClock();
  /** Rejects if a call cannot be recorded. */
  readonly halted: Promise<Halt>;

  private readonly closing = new AbortController();
  private readonly inFlight = new Set<Promise<unknown>>();
  private begun = false;
  private dollars = 0;
  private requests = 0;
  private freeRequests = 0;
  private settle!: { resolve(halt: Halt): void; reject(error: unknown): void };

  constructor(private readonly options: ConversationOptions) {
    this.halted = new Promise((resolve, reject) => {
      this.settle = { resolve, reject };
    });
  }

  /** The reply for the agent, or undefined if it is being stopped and gets none. */
  async answer(route: Route, headers: Record<string, string>, request: Json): Promise<Reply | undefined> {
    try {
      return await this.decide(route, headers, request);
    } catch (error) {
      if (!this.closing.signal.aborted) this.settle.reject(error);
      return undefined;
    }
  }

  refuse(message: string): Reply {
    this.failures.push({ type: 'bad_request', message });
    this.countRefusal();
    return errorReply(400, message);
  }

  async close(): Promise<void> {
    this.closing.abort();
    await this.callsSettled();
  }

  /** Waits for the calls that are under way now. */
  async callsSettled(): Promise<void> {
    await Promise.all(this.inFlight);
  }

  private async decide(route: Route, headers: Record<string, string>, request: Json): Promise<Reply | undefined> {
    const { model, maxSteps, maxDollars, replies, transcript } = this.options;
    if (model !== null && request.model !== model)
      return this.refuse(`This run's model is ${model}, not ${request.model}.`);
    if (route.free) return this.passOn(route, headers, request);

    // A call under way may still fail and give its step back, and under a cost cap its price must be known first.
    const mustWait = () => maxDollars !== null || (maxSteps !== null && this.steps + this.inFlight.size >= maxSteps);
    while (this.inFlight.size > 0 && mustWait()) await Promise.race(this.inFlight);
    this.closing.signal.throwIfAborted();
    const history = route.protocol.history(request);
    if (maxSteps !== null && this.steps >= maxSteps) return this.conclude('step_budget', route, request, history);
    if (maxDollars !== null && this.dollars >= maxDollars) return this.conclude('cost_cap', route, request, history);

    const position = this.begun ? positionOf(route.protocol, request, history) : 'first';
    this.begun = true;
    const stored = replies.take(position);
    if (stored) {
      const { usage, turns } = readReply(route.protocol, stored.body);
      this.charge(usage);
      this.replayedSteps += 1;
      this.recordStep(history, turns);
      return stored;
    }
    if (this.options.outOfMoney()) return this.halt({ reason: 'out_of_money' });
    transcript.addRequest(this.steps + 1, history);
    const forwarding = this.forward(route, headers, request, position);
    const settled: Promise<unknown> = Promise.allSettled([forwarding]).then(() => this.inFlight.delete(settled));
    this.inFlight.add(settled);
    return forwarding;
  }

  private async forward(route: Route, headers: Record<string, string>, request: Json, position: string) {
    const { maxSteps, patience, replies, onCall } = this.options;
    const sent = {
      host: new URL(route.url).host,
      model: String(request.model),
      effort: route.protocol.effort(request),
    };
    const maxRequests = maxSteps === null ? Infinity : maxSteps * REQUESTS_PER_STEP + patience.retries;
    let failing = false;
    const onAttempt = ({ failure, usage, seconds }: Attempt) => {
      onCall({ ...sent, outcome: failure?.type ?? 'completed', usage, seconds });
      this.charge(usage);
      if (failure?.type === 'abandoned') return false;
      if (failure) this.failures.push(failure);
      this.unanswered = failure?.type === 'context_overflow' ? undefined : failure;
      if (failure && !failing) this.outage.begin(seconds);
      failing ||= failure !== undefined;
      return ++this.requests < maxRequests && !this.options.outOfMoney();
    };
    const call = { ...route, headers, body: route.protocol.prepare(request) };
    const result = await callUpstream(call, patience, this.closing.signal, onAttempt);
    if (failing) this.outage.end(result.seconds);

    if (!result.failure) {
      replies.add(position, result.reply);
      this.recordStep([], result.turns);
      return result.reply;
    }
    this.closing.signal.throwIfAborted();
    // A full context is the agent's own doing, and some agents recover from it.
    if (result.failure.type === 'context_overflow') {
      this.countRefusal();
      return result.reply;
    }
    return this.halt({ reason: 'provider_failure', failure: result.failure });
  }

  private async passOn(route: Route, headers: Record<string, string>, request: Json): Promise<Reply> {
    const { maxSteps, patience } = this.options;
    if (maxSteps !== null && ++this.freeRequests > maxSteps * REQUESTS_PER_STEP)
      return errorReply(400, 'Too many requests.');
    const call = { ...route, headers, body: route.protocol.prepare(request) };
    const { reply, failure } = await callUpstream(call, patience, this.closing.signal, () => false);
    return reply ?? errorReply(400, failure?.message ?? '');
  }

  /** Past a budget the agent gets a last message with no tool call, which each of them takes as the end. */
  private conclude(budget: 'step_budget' | 'cost_cap', { protocol }: Route, request: Json, history: Turn[]): Reply {
    this.spent ??= budget;
    this.options.transcript.addRequest(this.steps + 1, history);
    this.countRefusal();
    return protocol.compose({
      id: `budget${this.refusals}`,
      model: String(request.model),
      streamed: request.stream === true,
      usage: NO_USAGE,
      content: { text: 'The budget for this task is spent.' },
    });
  }

  private recordStep(history: Turn[], turns: Turn[]): void {
    this.steps += 1;
    this.options.transcript.addRequest(this.steps, history);
    this.options.transcript.add(this.steps, turns);
  }

  private charge(usage: Usage | null): void {
    this.dollars += (usage && dollarsFor(usage, this.options.prices)) ?? 0;
  }

  private countRefusal(): void {
    this.refusals += 1;
    if (this.refusals >= MAX_REFUSALS) this.halt({ reason: 'refused' });
  }

  private halt(halt: Halt): undefined {
    this.settle.resolve(halt);
    this.closing.abort();
    return undefined;
  }
}

/**
 * Says where in which thread a request stands, whatever the tools have printed: by the model's last turn or, at the
 * start of a sub-agent, by its brief.
 */
function positionOf(protocol: Protocol, request: Json, history: Turn[]): string {
  const fromModel = history.filter(({ type }) => type === 'assistant' || type === 'tool_call');
  const last = fromModel.at(-1) ?? history.findLast(({ type }) => type === 'user');
  const mark =
    last?.id ||
    createHash('sha1')
      .update(last?.text.trim() ?? '')
      .digest('hex');
  return [protocol.toolNames(request).length > 0, fromModel.length, mark].join();
}

export function errorReply(status: number, message: string): Reply {
  return jsonReply(status, { type: 'error', error: { type: 'invalid_request_error', message } });
}
