import { rmSync } from 'node:fs';
import { z } from 'zod';
import { appendRecord, recoverRecords } from '../append-log.js';
import type { Reply } from './protocols/protocol.js';

const storedSchema = z.object({
  inputs: z.string(),
  position: z.string(),
  reply: z.object({ status: z.number(), contentType: z.string(), body: z.string() }),
});

type Stored = z.infer<typeof storedSchema>;

/**
 * The paid replies of one unfinished conversation. After an outage or a kill the agent starts again in a new
 * sandbox and is given these, in order and at no cost, so it goes on where it was with the budget that it had left.
 */
export class ReplyStore {
  private readonly replayed: Stored[] = [];

  private constructor(
    private readonly file: string,
    private readonly inputs: string,
    private waiting: Stored[],
  ) {}

  /** `inputs` names the task and agent. Replies stored for others are of no use. */
  static async open(file: string, inputs: string): Promise<ReplyStore> {
    const stored = await recoverRecords(file, 'reply store', storedSchema);
    const usable = stored.filter((entry) => entry.inputs === inputs);
    return new ReplyStore(file, inputs, usable);
  }

  /** The stored reply for a request at this position in its conversation. The first miss ends the replay. */
  take(position: string): Reply | undefined {
    const index = this.waiting.findIndex((entry) => entry.position === position);
    const [entry] = index < 0 ? [] : this.waiting.splice(index, 1);
    if (entry) this.replayed.push(entry);
    else if (this.waiting.length > 0) this.forgetWaiting();
    return entry?.reply;
  }

  add(position: string, reply: Reply): void {
    appendRecord(this.file, { inputs: this.inputs, position, reply });
  }

  private forgetWaiting(): void {
    this.waiting = [];
    rmSync(this.file, { force: true });
    for (const entry of this.replayed) appendRecord(this.file, entry);
  }
}
