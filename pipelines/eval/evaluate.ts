import path from 'node:path';
import type { Backend } from '../../featurebench/sandbox/sandbox.js';
import { messageOf } from '../../featurebench/user-error.js';
import { type Run, runLabel, withRun } from '../runner/run.js';
import { createRunDirectory, findRunDirectory, METADATA_FILE, markLatest } from '../runner/run-directory.js';
import { readJson, writeJson } from '../runner/run-files.js';
import { assemble, loadInstances, saveInstances } from './1-assemble.js';
import { analyse, type Scored, writeDifferential } from './4-analyse.js';
import { buildReports, writeReports } from './5-metrics.js';
import { reviewPaidWork, setAside } from './agent/paid-work.js';
import { type Job, jobIdentity, selectJobs } from './jobs.js';
import { checkBaselines, chooseSandbox } from './readiness.js';
import { runJobs } from './schedule.js';
import { loadConfig, nearestConfig } from './settings/config.js';
import { DEFAULT_OUTPUT_DIR, type Plan, planNewRun, planResume } from './settings/plan.js';
import { type Flags, settingsSchema } from './settings/settings.js';
import { describeChoices, describePulls, describeResults, say, shortPath } from './terminal.js';

type Prepared = Awaited<ReturnType<typeof prepare>>;

/** Runs the stages that were asked for. Returns whether every unit has a result. */
export async function evaluate(flags: Flags): Promise<boolean> {
  if (!flags.resume) {
    // A run gets a directory only once its input is known to be good.
    const prepared = await prepare(await planNewRun(flags), undefined);
    const { output_dir } = prepared.plan.settings;
    return withRun(await createRunDirectory(output_dir, flags.tag), (run) => runStages(run, prepared));
  }
  const configured = async () => (await loadConfig(flags.configPath ?? nearestConfig())).eval_pipeline.output_dir;
  const outputDir = async () => flags.outputDir ?? ((await configured()) || DEFAULT_OUTPUT_DIR);
  const dir = await findRunDirectory(flags.resume, outputDir);
  return withRun(dir, async (run) => {
    const recorded = settingsSchema.parse(await readJson(path.join(dir, METADATA_FILE), settingsSchema));
    return runStages(run, await prepare(await planResume({ ...flags, resume: dir }, recorded), dir));
  });
}

/** Stage 1 and every check that can be made beforehand. It writes nothing. */
async function prepare(plan: Plan, runDir: string | undefined) {
  const { settings, stages } = plan;
  const warnings: string[] = [];
  const warn = (message: string) => void warnings.push(message);
  const instances = runDir && !stages.has(1) ? await loadInstances(runDir) : await assemble(settings, warn);
  const jobs = selectJobs(instances, plan.baselines, settings);
  const runsCode = stages.has(2) || stages.has(3);
  const paid = runsCode || stages.has(1) ? await reviewPaidWork(runDir, plan, jobs) : { pending: [], replaced: [] };
  if (runsCode) await checkBaselines(plan, jobs, paid.pending, warn);
  const createBackend = runsCode ? await chooseSandbox(plan, jobs) : undefined;
  return { plan, instances, jobs, paid, createBackend, warnings };
}

async function runStages(run: Run, prepared: Prepared): Promise<boolean> {
  const { plan, instances, jobs } = prepared;
  const { settings, stages } = plan;
  const started = performance.now();
  const backend = prepared.createBackend?.(await runLabel(run.dir));
  const stored = { ...plan.stored, sandbox: backend?.name ?? plan.stored.sandbox };
  const saveMetadata = (end_time: string | null) =>
    writeJson(path.join(run.dir, METADATA_FILE), { ...stored, end_time });

  await saveMetadata(null);
  if (!plan.flags.resume) await markLatest(settings.output_dir, run.dir);
  say(describeChoices(plan, jobs, backend, run.dir));
  for (const warning of prepared.warnings) run.warn(warning);
  run.log.info({ stages: [...stages], tasks: jobs.length, sandbox: backend?.name }, 'run started');

  await setAside(run.dir, prepared.paid.replaced);
  if (stages.has(1)) await saveInstances(run.dir, instances);
  const failures = backend ? await runSandboxedStages(run, plan, backend, jobs) : 0;

  // Even a run that was stopped gets reports, so that none from an earlier invocation can be taken for its result.
  const scored = await analyse(run.dir, selectJobs(instances, settings.baselines, settings), settings, run.ledger);
  const differentials = stages.has(4) ? await writeDifferential(run.dir, scored) : 0;
  const reports = stages.has(5) ? buildReports(scored, instances, settings) : undefined;
  if (reports) await writeReports(run.dir, reports);
  if (stages.has(2)) await writePendingList(run, scored);
  await writeJson(path.join(run.dir, 'pipeline_stats.json'), {
    stages_run: [...stages].sort(),
    total_tasks: instances.length,
    total_baseline_results: scored.filter(({ agent }) => agent).length,
    total_proof_results: scored.flatMap(({ arms }) => arms).length,
    total_differential_results: differentials,
    wall_time_seconds: Math.round(performance.now() - started) / 1000,
    timestamp: new Date().toISOString(),
  });

  const complete = !run.signal.aborted && failures === 0 && (reports?.summary.complete ?? true);
  if (reports && !run.signal.aborted) {
    say(`${describeResults(reports)}\nReports are in ${shortPath(path.join(run.dir, 'eval_reports'))}`);
  }
  if (!complete) say(`To finish this run, pass: --resume ${shortPath(run.dir)} --skip-existing`);
  run.signal.throwIfAborted();
  await saveMetadata(new Date().toISOString());
  return complete;
}

/** Stages 2 and 3. Whatever happens, no sandbox outlives them. */
async function runSandboxedStages(run: Run, plan: Plan, backend: Backend, jobs: Job[]): Promise<number> {
  const close = () => backend.close().catch((error) => run.warn(`Could not clean up: ${messageOf(error)}`));
  run.signal.addEventListener('abort', close);
  try {
    await backend.sweep();
    const absent: string[] = [];
    for (const image of new Set(jobs.map(({ instance }) => instance.image_name))) {
      if (backend.images && !(await backend.images.has(image))) absent.push(image);
    }
    if (absent.length > 0) say(describePulls(absent, plan.flags.pruneImages === true));
    return await runJobs(run, plan, backend, jobs);
  } finally {
    run.signal.removeEventListener('abort', close);
    await close();
  }
}

function writePendingList(run: Run, scored: Scored[]): Promise<void> {
  const pending = scored.flatMap((job) =>
    job.agent?.provider_pending ? [{ ...jobIdentity(job), ...job.agent.provider_pending }] : [],
  );
  const list = { written_at: new Date().toISOString(), n_pending: pending.length, pending };
  return writeJson(path.join(run.dir, 'baseline_output', 'provider_pending.json'), list);
}
