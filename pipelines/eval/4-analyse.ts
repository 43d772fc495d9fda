import path from 'node:path';
import type { Ledger } from '../../featurebench/llm/ledger.js';
import { fileName, readJson, writeJson, writeJsonLines } from '../runner/run-files.js';
import { changedInputs } from '../runner/unit.js';
import { costOf } from './agent/cost.js';
import { agentFile, armsOf, baselineKey, type Job, jobIdentity, jobKey } from './jobs.js';
import { groupBy } from './metrics/arithmetic.js';
import {
  type AgentResult,
  type ArmResult,
  agentResultSchema,
  armResultSchema,
  type Cost,
  fired,
  harnessIn,
} from './results.js';
import type { Settings } from './settings/settings.js';

/** A unit with no result that can be scored. */
export interface Gap {
  task: string;
  stage: 2 | 3;
  file: string;
  reason: string;
}

export type ScoredArm = Omit<ArmResult, 'proof_output'>;

/** One job with all that the run directory says of it. */
export interface Scored extends Job {
  key: string;
  agent: Pick<AgentResult, 'attempts' | 'provider_pending'> | undefined;
  /** Whether a harness was handed in, even a blank one. */
  submitted: boolean;
  cost: Cost;
  arms: ScoredArm[];
  outcome: Outcome;
  gaps: Gap[];
}

export type Outcome = ReturnType<typeof outcomeOf>;

/** What a task's gold and violating arms say about its harness. Null is "cannot be told". */
export function outcomeOf(specId: string, hasHarness: boolean, gold?: ScoredArm, violating?: ScoredArm) {
  const broken = gold ? gold.kind !== 'passed' && !fired(gold.kind) : null;
  const goldRan = gold && !gold.error && !broken;
  const violatingRan = violating && !violating.error && !broken;
  return {
    spec_id: specId,
    has_certificate: hasHarness,
    gold_triggered: gold?.triggered ?? null,
    mutant_triggered: violating?.triggered ?? null,
    gold_kind: gold?.kind ?? null,
    mutant_kind: violating?.kind ?? null,
    gold_error: gold?.error ?? null,
    mutant_error: violating?.error ?? null,
    cert_broken: broken,
    gold_firing: goldRan ? fired(gold.kind) : null,
    missed: violatingRan ? !fired(violating.kind) : null,
    valid_cert: goldRan && violatingRan ? gold.kind === 'passed' && fired(violating.kind) : null,
  };
}

/** Stage 4: gathers every selected job's results. One with none still counts, and is listed as a gap. */
export async function analyse(runDir: string, jobs: Job[], settings: Settings, ledger: Ledger): Promise<Scored[]> {
  const scored: Scored[] = [];
  for (const job of jobs) scored.push(await analyseJob(runDir, job, settings, ledger));
  return scored;
}

async function analyseJob(runDir: string, job: Job, settings: Settings, ledger: Ledger): Promise<Scored> {
  const key = jobKey(job);
  const gaps: Gap[] = [];
  const agent = await readJson(path.join(runDir, agentFile(job)), agentResultSchema);
  const agentGap = !agent
    ? 'It has not been run.'
    : (agent.infra_failure ?? (agent.provider_pending && 'The provider failed.'));
  if (agentGap) gaps.push({ task: key, stage: 2, file: agentFile(job), reason: agentGap });

  const harness = harnessIn(agent, job.specId);
  const arms: ScoredArm[] = [];
  for (const { file, inputs } of harness ? armsOf(job, harness, settings) : []) {
    const result = await readJson(path.join(runDir, file), armResultSchema);
    const changed = result ? changedInputs(result, inputs) : [];
    const stale = changed.length > 0 ? `Its ${changed.join(' and ')} changed after it was run.` : undefined;
    const reason = result ? (stale ?? result.infra_failure) : 'It has not been run.';
    if (reason) gaps.push({ task: key, stage: 3, file, reason });
    if (result && !stale) arms.push(withoutOutput(result));
  }

  const arm = (state: ArmResult['target_state']) => arms.find(({ target_state }) => target_state === state);
  // The ledger also has the calls of an attempt that was killed before it wrote a result.
  const calls = ledger.entriesFor(key);
  return {
    ...job,
    key,
    agent: agent && {
      attempts: agent.attempts.map(({ attempt, steps, step_cap }) => ({ attempt, steps, step_cap })),
      provider_pending: agent.provider_pending,
    },
    submitted: agent?.certificates[job.specId] !== undefined,
    cost: agent && calls.length === 0 ? agent.cost : costOf(calls, job.baseline),
    arms,
    outcome: outcomeOf(job.specId, harness !== undefined, arm('gold'), arm('mutant')),
    gaps,
  };
}

/** Drops the bulk that no report reads, so that a large run fits in memory. */
function withoutOutput({ proof_output, ...arm }: ArmResult): ScoredArm {
  const unread = arm.coverage && arm.target_state === 'control';
  return { ...arm, coverage: arm.coverage && { ...arm.coverage, files: unread ? {} : arm.coverage.files } };
}

/** Writes one line and one file for each instance and baseline. They list the tasks outside the subset too. */
export async function writeDifferential(runDir: string, scored: Scored[]): Promise<number> {
  const lines: unknown[] = [];
  for (const group of groupBy(scored, (job) => `${baselineKey(job.baseline)}\n${job.instance.instance_id}`).values()) {
    const [{ instance, baseline }] = group;
    const outcomes = new Map(group.map(({ specId, outcome }) => [specId, outcome]));
    const specIds = instance.surviving_specs.map(({ spec }) => spec.spec_id);
    const per_spec = Object.fromEntries(specIds.map((id) => [id, outcomes.get(id) ?? outcomeOf(id, false)]));
    const line = { ...jobIdentity(group[0]), per_spec };
    const file = path.join(fileName(baselineKey(baseline)), `${fileName(instance.instance_id)}.json`);
    await writeJson(path.join(runDir, 'differential', file), line);
    lines.push(line);
  }
  await writeJsonLines(path.join(runDir, 'differential', 'all_results.jsonl'), lines);
  return lines.length;
}
