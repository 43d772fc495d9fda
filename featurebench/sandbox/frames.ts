export interface Frame {
  /** The first byte of the header. */
  type: number;
  /** The next three. Docker leaves them 0; the tunnel numbers its connections with them. */
  channel: number;
  data: Buffer;
}

const HEADER_BYTES = 8;
const MAX_FRAME_BYTES = 16 * 2 ** 20;

/**
 * Splits a stream in Docker's multiplexed format, which the tunnel uses too. Unlike dockerode's demultiplexer,
 * it reads no faster than its consumer and does not recurse.
 */
export async function* readFrames(source: AsyncIterable<Buffer>): AsyncGenerator<Frame> {
  let pending: Buffer = Buffer.alloc(0);
  for await (const chunk of source) {
    pending = pending.length > 0 ? Buffer.concat([pending, chunk]) : chunk;
    while (pending.length >= HEADER_BYTES) {
      const size = pending.readUInt32BE(4);
      if (size > MAX_FRAME_BYTES) throw new Error(`A frame of ${size} bytes arrived; the stream is corrupt.`);
      if (pending.length < HEADER_BYTES + size) break;
      const data = pending.subarray(HEADER_BYTES, HEADER_BYTES + size);
      yield { type: pending.readUInt8(0), channel: pending.readUIntBE(1, 3), data };
      pending = pending.subarray(HEADER_BYTES + size);
    }
  }
}

export function encodeFrame({ type, channel, data }: Frame): Buffer {
  const header = Buffer.alloc(HEADER_BYTES);
  header.writeUInt8(type, 0);
  header.writeUIntBE(channel, 1, 3);
  header.writeUInt32BE(data.length, 4);
  return Buffer.concat([header, data]);
}
