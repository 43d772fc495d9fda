import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import type { PythonSandbox } from '../../../featurebench/instances/python-sandbox.js';
import { packageText } from '../../../featurebench/package-files.js';
import { type RunOutcome, runCommand } from '../../../featurebench/sandbox/run-command.js';
import { type CodeState, writeState } from '../../tasks/code-states.js';
import { coveredFilesSchema, type Kind, kindSchema } from '../results.js';
import type { Lines } from './changed-lines.js';

const DRIVER_FILES = ['specguard_driver.py', 'specguard_rules.py', 'specguard_measure.py'];
/** No case starts after this share of the time limit, so that an endless supply of cases is not a timeout. */
const CASE_BUDGET_SHARE = 0.8;
const MAX_EVENT_BYTES = 16 * 2 ** 20;

const statementSchema = z.object({ start: z.number(), ran: z.boolean() });
const measuredSchema = z.object({
  files: coveredFilesSchema,
  /** For each of the job's lines that is code, the statement that it belongs to. */
  statements: z.record(z.string(), z.record(z.string(), statementSchema)),
});
const casesSchema = z.object({ seen: z.number(), passed: z.number(), failed: z.number(), truncated: z.boolean() });
const eventSchema = z.discriminatedUnion('event', [
  z.object({ event: z.literal('rejected'), text: z.string() }),
  z.object({ event: z.literal('started') }),
  z.object({ event: z.literal('failure'), kind: kindSchema.exclude(['passed', 'timeout']) }),
  z.object({ event: z.literal('message'), text: z.string() }),
  z.object({ event: z.literal('finished'), cases: casesSchema }),
  measuredSchema.extend({ event: z.literal('coverage') }),
]);

type DriverEvent = z.infer<typeof eventSchema>;
export type Measured = z.infer<typeof measuredSchema>;

/** The same for every arm of a task, so that it tells a harness nothing about which arm it is in. */
export interface DriverJob {
  harness: string;
  timeoutSeconds: number;
  /** Function names by file, to measure coverage on. */
  functions: Record<string, string[]>;
  lines: Lines;
}

export interface Verdict {
  kind: Kind;
  /** Why it did not pass. */
  message?: string | undefined;
  /** True if the harness broke a static rule, and so was not run. */
  rejected?: true;
  output: string;
  cases?: z.infer<typeof casesSchema> | undefined;
  measured?: Measured | undefined;
}

/** Runs a harness on a code state, in a new sandbox on gold. It throws only for faults that are not the harness's. */
export async function runDriver(sandbox: PythonSandbox, state: CodeState, job: DriverJob): Promise<Verdict> {
  const dir = `${sandbox.paths.tmp}/specguard`;
  const driver = DRIVER_FILES.map((name) => ({
    path: `${dir}/${name}`,
    content: packageText(`pipelines/eval/arm/${name}`),
  }));
  await writeState(sandbox, state, [...driver, { path: `${dir}/harness.py`, content: job.harness }]);
  const token = randomUUID();
  const outcome = await runCommand(sandbox, {
    argv: [sandbox.interpreter.executable, '-u', '-B', `${dir}/specguard_driver.py`],
    stdin: JSON.stringify({
      token,
      harness: `${dir}/harness.py`,
      budgetSeconds: Math.floor(job.timeoutSeconds * CASE_BUDGET_SHARE) || job.timeoutSeconds * CASE_BUDGET_SHARE,
      coverageTool: `${sandbox.paths.tools}/coverage`,
      functions: job.functions,
      lines: job.lines,
    }),
    timeoutSeconds: job.timeoutSeconds,
    maxStdout: MAX_EVENT_BYTES,
  });
  return verdictOf(outcome, token, job.timeoutSeconds);
}

/** Only the driver's events decide. What the harness prints, and how the process exits, never do. */
function verdictOf(outcome: RunOutcome, token: string, timeoutSeconds: number): Verdict {
  const events = readEvents(outcome.stdout.toString(), token);
  const first = <Name extends DriverEvent['event']>(name: Name) =>
    events.find((event): event is Extract<DriverEvent, { event: Name }> => event.event === name);
  const output = outcome.stderr.toString();
  const [rejected, failure, finished] = [first('rejected'), first('failure'), first('finished')];
  if (!first('started')) {
    if (rejected) return { kind: 'infra_error', message: rejected.text, rejected: true, output };
    throw new Error(`The harness driver did not start: ${output.trim().slice(-2000) || outcome.ended}`);
  }
  const seen = { output, cases: finished?.cases, measured: first('coverage') };
  if (failure) return { kind: failure.kind, message: first('message')?.text, ...seen };
  if (finished) return { kind: 'passed', ...seen };
  if (outcome.ended === 'timeout') return { kind: 'timeout', message: `No verdict in ${timeoutSeconds} s.`, ...seen };
  return { kind: 'infra_error', message: `The process ended with code ${outcome.exitCode} and no verdict.`, ...seen };
}

function readEvents(stdout: string, token: string): DriverEvent[] {
  return stdout.split('\n').flatMap((line) => {
    try {
      return line.startsWith(token) ? [eventSchema.parse(JSON.parse(line.slice(token.length)))] : [];
    } catch {
      return [];
    }
  });
}
