import path from 'node:path';
import type { Adapter, AgentSetup } from '../../../featurebench/agents/adapter.js';
import { ADAPTERS } from '../../../featurebench/agents/adapters.js';
import { type AgentRun, runAgent } from '../../../featurebench/agents/run-agent.js';
import { type PythonSandbox, runScript } from '../../../featurebench/instances/python-sandbox.js';
import { FATAL_REMEDIES, type Failure } from '../../../featurebench/llm/failures.js';
import { ReplyStore } from '../../../featurebench/llm/reply-store.js';
import { renderTemplate } from '../../../featurebench/package-files.js';
import { readSandboxFile, withSandbox } from '../../../featurebench/sandbox/run-command.js';
import { UserError } from '../../../featurebench/user-error.js';
import { digest } from '../../runner/run-files.js';
import type { Inputs } from '../../runner/unit.js';
import { stateAmong, writeStateUnmarked } from '../../tasks/code-states.js';
import type { Bench } from '../bench.js';
import type { Context } from '../context.js';
import { agentFile, goldDigest, type Job, jobKey } from '../jobs.js';
import type { AgentResult, LlmError } from '../results.js';
import { pricesOf } from '../settings/baselines.js';
import { agentVariables } from '../settings/config.js';
import type { Plan } from '../settings/plan.js';
import type { Baseline } from '../settings/settings.js';
import { costOf } from './cost.js';
import { MAX_SUBMISSION_BYTES, readSubmission, unescapedOnce } from './submission.js';

export const REPLIES_EXTENSION = 'replies.jsonl';
const GUIDE_FILE = 'factory_oracle_harness_guide.md';
const OUTPUT_FILE = 'eval_output.json';

export function agentOf({ config }: Plan, baseline: Baseline): { adapter: Adapter; setup: AgentSetup } {
  const adapter = ADAPTERS.get(baseline.adapter);
  if (!adapter) throw new UserError(`There is no adapter called "${baseline.adapter}".`, 'Leave stage 2 out.');
  const { model, tool_version: version, agent_config: configName } = baseline;
  return { adapter, setup: { model, version, configName, variables: agentVariables(config, configName) } };
}

/** What the agent was shown and how it was set up. Budgets are not among them: a resume may change those. */
export function paidInputs(plan: Plan, { instance, task, baseline }: Job): Inputs {
  const { adapter, setup } = agentOf(plan, baseline);
  const shownPatch = plan.settings.stage2_reference_state === 'mutant' ? task.mutant_patch : null;
  return {
    specification: digest(task.spec.text, task.spec.category, task.case_contract),
    code: digest(goldDigest(instance), shownPatch),
    tool_version: digest(setup.version),
    ...(plan.stages.has(2) &&
      Object.fromEntries(adapter.settings.map((name) => [name, digest(setup.variables[name])]))),
  };
}

/** Runs the agent on one task, in a sandbox on the reference state, and collects what it handed in. */
export async function runPaidAgent(
  context: Context,
  bench: Bench,
  job: Job,
  earlier: AgentResult['attempts'],
): Promise<Partial<AgentResult>> {
  const { run, settings } = context;
  const started = performance.now();
  const repliesFile = path.join(run.dir, agentFile(job, REPLIES_EXTENSION));
  const replies = await ReplyStore.open(repliesFile, digest(paidInputs(context, job)));
  // A task whose violating implementation cannot be built could never be scored.
  const violating = stateAmong(bench.states, job.specId);

  const { agent, saved, prompt } = await withSandbox(
    bench.workspace.open({ network: settings.egress === 'open' }),
    async (sandbox) => {
      const guide = renderTemplate('pipelines/eval/agent/guide.md.mustache', {});
      await sandbox.writeFiles([{ path: `${sandbox.paths.repo}/${GUIDE_FILE}`, content: guide }]);
      if (settings.stage2_reference_state === 'mutant') await writeStateUnmarked(sandbox, violating);
      const prompt = promptFor(context, job, sandbox);
      const agent = await runAgent(sandbox, {
        ...agentOf(context, job.baseline),
        prompt,
        replies,
        maxSteps: settings.max_agent_steps,
        timeoutSeconds: settings.timeout,
        patience: { retries: settings.provider_retries, silenceSeconds: settings.provider_silence_seconds },
        onCall: (call) => run.ledger.record(jobKey(job), call, pricesOf(job.baseline)),
      });
      const saved = await readSandboxFile(sandbox, `${sandbox.paths.tmp}/${OUTPUT_FILE}`, MAX_SUBMISSION_BYTES);
      return { agent, saved: saved?.toString(), prompt };
    },
  );

  const seconds = Math.round(performance.now() - started) / 1000;
  const result = { ...describeRun(context, job, agent, earlier, seconds), prompt_hash: digest(prompt) };
  if (agent.ending.reason === 'provider_failure') {
    return { ...result, ...providerFailure(context, job, agent, agent.ending.failure, seconds) };
  }
  const submission = readSubmission(job.specId, saved, agent.output);
  if (submission.found === 'harness') {
    return { ...result, certificates: { [job.specId]: await repaired(bench, submission.harness) } };
  }
  if (submission.found === 'invalid') {
    result.llm_errors.push({ error_type: 'invalid_certificate_set', count: 1, sample_message: submission.reason });
  } else if (agent.steps === 0 && agent.exitCode !== 0) {
    const output = agent.failures[0]?.message ?? agent.output.trim().slice(-1000);
    return { ...result, infra_failure: `The agent ended before its model had answered once: ${output || 'no output'}` };
  }
  return result;
}

function promptFor({ settings }: Context, { task, specId }: Job, { paths }: PythonSandbox): string {
  return renderTemplate('pipelines/eval/agent/prompt.md.mustache', {
    repo: paths.repo,
    guide: `${paths.repo}/${GUIDE_FILE}`,
    output: `${paths.tmp}/${OUTPUT_FILE}`,
    specId,
    specIdJson: JSON.stringify(specId),
    category: task.spec.category,
    text: task.spec.text,
    caseContract: task.case_contract,
    saveOnceItRuns: settings.stage2_reference_state === 'gold',
    maxSteps: settings.max_agent_steps,
  });
}

function describeRun(context: Context, job: Job, agent: AgentRun, earlier: AgentResult['attempts'], seconds: number) {
  const ledger = context.run.ledger.entriesFor(jobKey(job));
  const cost = { ...costOf(ledger, job.baseline), refused_llm_calls: agent.refusals };
  const llm_errors = tally(agent.failures);
  const limit = context.settings.max_agent_steps;
  const attempt = {
    attempt: earlier.length + 1,
    resumed: agent.replayedSteps > 0,
    replayed_steps: agent.replayedSteps,
    resume_of_session: null,
    resume_rejected: false,
    session_id: null,
    exit_code: agent.exitCode,
    duration_seconds: seconds,
    raw_output: agent.output,
    llm_errors: [...llm_errors],
    steps: agent.stepCounts,
    cost,
    step_cap:
      agent.ending.reason === 'step_budget'
        ? { type: 'step_cap_reached', unit: 'successful_llm_calls', limit, count: agent.steps }
        : null,
  };
  return {
    raw_output: agent.output,
    cost,
    wall_time_seconds: seconds,
    llm_errors,
    completed_normally: agent.ending.reason === 'finished' && agent.exitCode === 0,
    // This attempt went through the earlier ones' steps again, so theirs would count twice.
    attempts: [...earlier.map((old) => ({ ...old, steps: {}, raw_output: '', step_cap: null })), attempt],
    ended: agent.ending.reason,
  };
}

function providerFailure({ run }: Context, job: Job, agent: AgentRun, failure: Failure, seconds: number) {
  const remedy = FATAL_REMEDIES[failure.type];
  if (remedy) run.stop(new UserError(`The provider refused ${job.baseline.model}. ${failure.message}`, remedy));
  return {
    infra_failure: `The model provider failed (${failure.type}). ${failure.message}`,
    provider_pending: {
      session_id: null,
      chain_steps: agent.steps,
      error_types: [...new Set(agent.failures.map(({ type }) => type))],
      wall_time_seconds: seconds,
      container_id: null,
      container_name: null,
      spec_id: job.specId,
    },
  };
}

function tally(failures: Failure[]): LlmError[] {
  const byType = new Map<string, LlmError>();
  for (const { type, message } of failures) {
    const entry = byType.get(type) ?? { error_type: type, count: 0, sample_message: message };
    byType.set(type, { ...entry, count: entry.count + 1 });
  }
  return [...byType.values()];
}

async function repaired(bench: Bench, harness: { description: string; code: string }) {
  const code = unescapedOnce(harness.code);
  if (!code) return harness;
  const [asGiven, asRepaired] = await withSandbox(bench.workspace.open(), (sandbox) =>
    runScript<boolean[]>(sandbox, 'pipelines/eval/agent/check_syntax.py', [harness.code, code]),
  );
  return !asGiven && asRepaired ? { ...harness, code, code_repaired: true } : harness;
}
