/** Keeps the start and the end of a stream of any length, in bounded memory. */
export class OutputBuffer {
  private readonly head: Buffer[] = [];
  private tail: Buffer[] = [];
  private headSize = 0;
  private tailSize = 0;
  private seen = 0;
  private readonly half: number;

  constructor(limit: number) {
    this.half = Math.ceil(limit / 2);
  }

  add(chunk: Buffer): void {
    this.seen += chunk.length;
    const room = Math.min(this.half - this.headSize, chunk.length);
    if (room > 0) this.head.push(chunk.subarray(0, room));
    this.headSize += room;
    if (room === chunk.length) return;
    this.tail.push(chunk.subarray(room));
    this.tailSize += chunk.length - room;
    if (this.tailSize > 2 * this.half) {
      this.tail = [Buffer.concat(this.tail).subarray(-this.half)];
      this.tailSize = this.half;
    }
  }

  bytes(): Buffer {
    const tail = Buffer.concat(this.tail).subarray(-this.half);
    const dropped = this.seen - this.headSize - tail.length;
    const gap = Buffer.from(dropped > 0 ? `\n[${dropped} bytes left out]\n` : '');
    return Buffer.concat([...this.head, gap, tail]);
  }
}
