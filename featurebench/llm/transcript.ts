import { createHash } from 'node:crypto';
import { rmSync } from 'node:fs';
import { appendRecord } from '../append-log.js';
import type { Turn } from './protocols/protocol.js';

const FROM_THE_AGENT = ['system', 'user', 'tool_result'];

/** A conversation as the gateway saw it, one turn on each line, in the same form for every agent. */
export class Transcript {
  private readonly seen = new Set<string>();

  /** Starts empty: an attempt that follows another goes through its steps again. */
  constructor(private readonly file: string) {
    rmSync(file, { force: true });
  }

  /** Every request repeats the whole conversation, so only what is new in it is added. */
  addRequest(step: number, history: Turn[]): void {
    const repeats = new Map<string, number>();
    const fresh = history.filter((turn) => {
      if (!FROM_THE_AGENT.includes(turn.type)) return false;
      // Agents shorten old tool results as the conversation grows, so those go by their id alone.
      const name = turn.id || createHash('sha1').update(turn.type).update(turn.text).digest('base64');
      repeats.set(name, (repeats.get(name) ?? 0) + 1);
      const key = `${name} ${repeats.get(name)}`;
      return !this.seen.has(key) && this.seen.add(key);
    });
    this.add(step, fresh);
  }

  add(step: number, turns: Turn[]): void {
    for (const turn of turns) appendRecord(this.file, { step, ...turn });
  }
}
