// Does one piece of work in a process of its own, so that its peak memory is its own, and reports the cost.
import { readFileSync } from 'node:fs';
import { evaluate } from '../../pipelines/eval/evaluate.js';
import { secondsFor } from './timing.js';

const { parse, flags } = JSON.parse(process.argv[2] ?? '{}');
const seconds = await secondsFor(async () => {
  if (parse) for (const line of readFileSync(parse, 'utf8').split('\n').filter(Boolean)) JSON.parse(line);
  else if (!(await evaluate(flags))) throw new Error('The run is incomplete.');
});
process.send?.({ seconds, peakMb: process.resourceUsage().maxRSS / 1024 });
