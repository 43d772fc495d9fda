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
  private constructor(
    private readonly file: string,
    private readonly inputs: string,
    private readonly waiting: Stored[],
  ) {}

  /** `inputs` names the task and agent. Replies stored for others are of no use. */
  static async open(file: string, inputs: string): Promise<ReplyStore> {
    const stored = await recoverRecords(file, 'reply store', storedSchema);
    const usable = stored.filter((entry) => entry.inputs === inputs);
    return new ReplyStore(file, inputs, usable);
  }

  /** The stored reply for a request at this position in its conversation. Each is given once. */
  take(position: string): Reply | undefined {
    const index = this.waiting.findIndex((entry) => entry.position === position);
    return index < 0 ? undefined : this.waiting.splice(index, 1)[0]?.reply;
  }

  add(position: string, reply: Reply): void {
    appendRecord(this.file, { inputs: this.inputs, position, reply });
  }
}
