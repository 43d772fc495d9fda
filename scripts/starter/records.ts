import { readFileSync } from 'node:fs';
import path from 'node:path';
import { formatPatch, OMIT_HEADERS, structuredPatch } from 'diff';
import { runScript } from '../../featurebench/instances/python-sandbox.js';
import { buildWorkspace, type Workspace } from '../../featurebench/instances/workspace.js';
import { runOrThrow, withSandbox } from '../../featurebench/sandbox/run-command.js';
import type { Backend } from '../../featurebench/sandbox/sandbox.js';
import { type CodeState, prepareStates, violatingState, writeState } from '../../pipelines/tasks/code-states.js';
import { observe, witnessScript } from '../../pipelines/tasks/witness.js';
import type { Recipe, RecipeTask } from './recipe.js';

const WITNESS_SECONDS = 120;
const CASE_CONTRACT =
  'A case is a dict with two keys and no others: `args`, a tuple or list, and `kwargs`, a dict with string keys. `check_case` calls `target(*case["args"], **case["kwargs"])`, where `target` is the real callable; a method taken from its class gets the instance first. A case holds inputs only, never an expected result. `check_case` may also be given cases in this form that you did not write.';

type Spans = Record<string, Record<string, [first: number, last: number]>>;

/** Makes the task records of one recipe. Every output in them comes from running the code. */
export async function buildRecords(backend: Backend, recipe: Recipe, folder: string): Promise<object[]> {
  const read = (file: string) => readFileSync(path.join(folder, file), 'utf8');
  const sources = Object.keys(recipe.feature);
  const workspace = await buildWorkspace(backend, { image: '', folder }, { sources, edit: async () => {} });
  const tasks = recipe.task.map((task) => {
    const parts = read(task.file).split(task.find);
    if (parts.length !== 2) throw new Error(`${task.spec_id}: "find" must occur exactly once in ${task.file}.`);
    const mutant_patch = gitDiff(task.file, read(task.file), parts.join(task.replace));
    return { ...task, spec: { spec_id: task.spec_id }, mutant_patch };
  });
  const { spans, states } = await withSandbox(workspace.open(), async (sandbox) => ({
    spans: await runScript<Spans>(sandbox, 'scripts/starter/function_spans.py', sources),
    states: await prepareStates(sandbox, tasks),
  }));

  const masked = sources.map((file) => {
    const hidden = new Set(linesOf(spans, recipe.feature[file]?.map((name) => [file, name]) ?? []));
    const lines = read(file).split('\n');
    return { file, text: lines.map((line, index) => (hidden.has(`${file}:${index + 1}`) ? '' : line)).join('\n') };
  });
  const onGold = await examine(workspace, new Map(), recipe.task);
  const records: object[] = [];
  for (const task of tasks) {
    const { spec_id, file, find, replace, witness_factory, witness_observer } = task;
    const seen = await examine(workspace, violatingState(states, spec_id), recipe.task);
    if (seen[spec_id] === onGold[spec_id]) throw new Error(`${spec_id}: the witness does not see the violation.`);
    const probes = recipe.task
      .filter(
        (other) => other.spec_id !== spec_id && other.functions.some(([a]) => task.functions.some(([b]) => a === b)),
      )
      .map((other) => ({
        spec_id: other.spec_id,
        verdict: seen[other.spec_id] === onGold[other.spec_id] ? 'preserved' : 'diverged',
        gold_observation: onGold[other.spec_id],
        mutant_observation: seen[other.spec_id],
        shared_functions: shared(task.functions.map(String), other.functions.map(String)),
        shared_lines: shared(linesOf(spans, task.functions), linesOf(spans, other.functions)),
      }));
    records.push({
      schema_version: 3,
      instance_id: recipe.instance_id,
      spec: {
        spec_id,
        text: task.text,
        category: task.category,
        sources: [task.source],
        code_mapping: task.functions.map(([at, name]) => ({
          file: at,
          lines: spans[at]?.[name]?.join('-'),
          function: name,
        })),
      },
      mask_patch: masked.map((entry) => gitDiff(entry.file, read(entry.file), entry.text)).join(''),
      gold_patch: masked.map((entry) => gitDiff(entry.file, entry.text, read(entry.file))).join(''),
      mutant_patch: task.mutant_patch,
      test_patch: recipe.fail_to_pass.map((test) => gitDiff(test, read(test), null)).join(''),
      proof: {
        witness_script: witnessScript(task),
        actual_gold_output: onGold[spec_id],
        actual_mutant_output: seen[spec_id],
        divergence_type: task.divergence_type,
        trigger_condition: task.trigger,
        case_contract: CASE_CONTRACT,
        witness_factory,
        witness_observer,
      },
      metadata: {
        authorship: 'model-written',
        mutations: [{ file, find, replace }],
        mutation_strategy: task.strategy,
        // No second model audited these tasks.
        filter_survival: { tests_passed: true, witness_diverged: true, verifier_approved: null },
        step2_attempt: 1,
        preservation_probes: probes.sort(
          (a, b) => b.shared_functions - a.shared_functions || b.shared_lines - a.shared_lines,
        ),
      },
    });
  }
  return records;
}

/** Requires the repository's tests to pass on a state, and returns what each witness sees there, by spec id. */
async function examine(workspace: Workspace, state: CodeState, tasks: RecipeTask[]): Promise<Record<string, string>> {
  await withSandbox(workspace.open(), async (sandbox) => {
    await writeState(sandbox, state);
    const argv = [sandbox.interpreter.executable, '-m', 'unittest', 'discover', '-s', 'tests'];
    await runOrThrow(sandbox, "pass the repository's tests", { argv });
  });
  const seen = tasks.map(async (task) => {
    const { output, error } = await observe(workspace, task, state, WITNESS_SECONDS);
    if (error !== undefined) throw new Error(`${task.spec_id}: ${error}`);
    return [task.spec_id, output];
  });
  return Object.fromEntries(await Promise.all(seen));
}

function linesOf(spans: Spans, functions: [file: string, name: string][]): string[] {
  return functions.flatMap(([file, name]) => {
    const span = spans[file]?.[name];
    if (!span) throw new Error(`${file} does not define ${name}.`);
    return Array.from({ length: span[1] - span[0] + 1 }, (_, offset) => `${file}:${span[0] + offset}`);
  });
}

function shared(a: string[], b: string[]): number {
  return a.filter((item) => b.includes(item)).length;
}

/** Like git's, each hunk header shows the top-level line above it, from which gold functions get their class. */
function gitDiff(file: string, before: string, after: string | null): string {
  const patch = structuredPatch(file, file, before, after ?? '', '', '', { context: 3 });
  const hunks = formatPatch(patch, OMIT_HEADERS).replace(/^@@ -(\d+).*@@$/gm, (header, start) => {
    const above = before.split('\n').slice(0, Math.max(Number(start) - 1, 0));
    return `${header} ${above.findLast((line) => /^\w/.test(line)) ?? ''}`.trimEnd();
  });
  const names =
    after === null ? `deleted file mode 100644\n--- a/${file}\n+++ /dev/null` : `--- a/${file}\n+++ b/${file}`;
  return `diff --git a/${file} b/${file}\n${names}\n${hunks}`;
}
