import fc from 'fast-check';
import { expect, test } from 'vitest';
import { encodeFrame, readFrames } from '../../../featurebench/sandbox/frames.js';
import { OutputBuffer } from '../../../featurebench/sandbox/output-buffer.js';

const bytes = fc.uint8Array({ maxLength: 40 }).map((array) => Buffer.from(array));

test('frames come back whole however the stream is cut', async () => {
  const frame = fc.record({ type: fc.nat(255), channel: fc.nat(2 ** 24 - 1), data: bytes }, { noNullPrototype: true });
  const property = fc.asyncProperty(fc.array(frame), fc.integer({ min: 1, max: 30 }), async (frames, size) => {
    const stream = Buffer.concat(frames.map(encodeFrame));
    async function* chunks() {
      for (let at = 0; at < stream.length; at += size) yield stream.subarray(at, at + size);
    }
    const read = [];
    for await (const one of readFrames(chunks())) read.push(one);
    expect(read).toEqual(frames);
  });
  await fc.assert(property, { seed: 1 });
});

test('an output buffer is exact up to its limit, and past it keeps both ends', () => {
  const property = fc.property(fc.array(bytes), (chunks) => {
    const buffer = new OutputBuffer(60);
    for (const chunk of chunks) buffer.add(chunk);
    const all = Buffer.concat(chunks);
    const gap = Buffer.from(`\n[${all.length - 60} bytes left out]\n`);
    expect(buffer.bytes()).toEqual(
      all.length <= 60 ? all : Buffer.concat([all.subarray(0, 30), gap, all.subarray(-30)]),
    );
  });
  fc.assert(property, { seed: 2 });
});
