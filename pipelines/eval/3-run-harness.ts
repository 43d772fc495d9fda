import { withSandbox } from '../../featurebench/sandbox/run-command.js';
import { runUnit } from '../runner/unit.js';
import { stateAmong } from '../tasks/code-states.js';
import { mappedFunctions, sortedFunctions } from '../tasks/task.js';
import { type ChangedLines, changedLines, type Lines } from './arm/changed-lines.js';
import { type DriverJob, type Measured, runDriver, type Verdict } from './arm/run-driver.js';
import type { Scope } from './arm/scopes.js';
import type { Bench } from './bench.js';
import type { Context } from './context.js';
import { type Arm, armsOf, type Job, jobIdentity } from './jobs.js';
import { functionReport } from './metrics/edges.js';
import { type ArmResult, armResultSchema, type Coverage, fired } from './results.js';

/** Stage 3: runs a task's harness on gold, on its violating implementation and on its alternatives. */
export async function runHarnessStage(context: Context, job: Job, harness: string) {
  const arms = armsOf(job, harness, context.settings);
  const peers = arms.flatMap(({ source }) => (source ? [source.spec.spec_id] : []));
  let shared: Shared | undefined;

  async function runArm(arm: Arm): Promise<ArmResult> {
    const bench = await context.bench();
    const stateId = arm.source?.spec.spec_id ?? null;
    const state = stateAmong(bench.states, stateId, peers);
    shared ??= sharedByArms(context, bench, job, harness);
    const { driverJob, changed } = shared;
    return context.slot(async () => {
      const started = performance.now();
      const verdict = await withSandbox(bench.workspace.open(), (sandbox) => runDriver(sandbox, state, driverJob));
      const scope = bench.scopes.get(job.specId)?.get(stateId);
      const lines = arm.state === 'mutant' ? changed.added : changed.removed;
      return {
        ...armIdentity(job, arm),
        ...verdictKeys(verdict),
        execution_time_seconds: Math.round(performance.now() - started) / 1000,
        coverage: verdict.measured && scope && coverageBlock(verdict.measured, job, scope, lines),
      };
    });
  }

  const units = arms.map((arm) =>
    runUnit(context.run, {
      file: arm.file,
      schema: armResultSchema,
      inputs: arm.inputs,
      reuse: context.settings.skip_existing,
      tries: 2,
      compute: () => runArm(arm),
      failed: (): ArmResult => ({ ...armIdentity(job, arm), ...NOT_RUN }),
    }),
  );
  // If one arm stops the run, the others must have let go of their sandboxes before it ends.
  await Promise.allSettled(units.map((unit) => unit.catch(context.run.stop)));
  return Promise.all(units);
}

const NOT_RUN = {
  triggered: true,
  exit_code: -1,
  kind: 'infra_error',
  proof_output: '',
  execution_time_seconds: 0,
  error: 'The arm could not be run.',
} as const;

interface Shared {
  driverJob: DriverJob;
  changed: ChangedLines;
}

/** Every arm measures all that any of them needs, so that the driver's settings cannot tell them apart. */
function sharedByArms({ settings }: Context, { states, scopes }: Bench, job: Job, harness: string): Shared {
  const violating = states.violating.get(job.specId);
  const changed = changedLines(states.gold, violating instanceof Map ? violating : new Map());
  const scoped = [...(scopes.get(job.specId)?.values() ?? [])].flatMap((scope) => scope.functions);
  const functions: DriverJob['functions'] = {};
  for (const { file, name } of sortedFunctions([...job.instance.gold_patch_functions, ...scoped])) {
    functions[file] = [...(functions[file] ?? []), name];
  }
  const lines: Lines = { ...changed.removed };
  for (const [file, added] of Object.entries(changed.added)) lines[file] = [...(lines[file] ?? []), ...added];
  const timeoutSeconds = settings.saved_inputs_replay_timeout_seconds;
  return { driverJob: { harness, timeoutSeconds, functions, lines }, changed };
}

function armIdentity(job: Job, { state, source }: Arm) {
  const control_spec_id = state === 'control' ? source?.spec.spec_id : undefined;
  return { ...jobIdentity(job), spec_id: job.specId, target_state: state, control_spec_id };
}

function verdictKeys({ kind, message, rejected, output, cases }: Verdict) {
  return {
    triggered: kind !== 'passed',
    exit_code: kind === 'passed' ? 0 : fired(kind) ? 1 : kind === 'timeout' ? 124 : 3,
    kind,
    proof_output: [output, message].filter(Boolean).join('\n'),
    error: rejected ? `Rejected without being run: ${message}.` : null,
    message,
    cases,
  };
}

function coverageBlock({ files, statements }: Measured, job: Job, scope: Scope, lines: Lines): Coverage {
  const mapped = mappedFunctions(job.task).map((entry) => functionReport(files, entry));
  const detail = Object.entries(lines).map(([file, numbers]) => {
    const found = numbers.flatMap((line) => statements[file]?.[line] ?? []);
    const starts = (ran: boolean) => [...new Set(found.filter((line) => line.ran === ran).map(({ start }) => start))];
    return [file, { hit: starts(true), missed: starts(false) }] as const;
  });
  const hit = detail.flatMap(([, file]) => file.hit).length;
  const total = hit + detail.flatMap(([, file]) => file.missed).length;
  return {
    files,
    mutant_lines: { hit_rate: total > 0 ? hit / total : null, total, hit, detail: Object.fromEntries(detail) },
    scoped_function: mapped[0],
    scoped_function_all: mapped.length > 1 ? mapped : undefined,
    extended_scope: scope.functions,
    scope_resolution: { complete: scope.gaps.length === 0, unresolved_calls: scope.gaps },
  };
}
