import { type FunctionName, functionKey } from '../../tasks/task.js';
import type { Scored } from '../4-analyse.js';
import type { Coverage } from '../results.js';
import { count, type Group, groupBy, known, mean, percent, sum } from './arithmetic.js';
import { type FunctionMeasures, measureFunction } from './edges.js';

/** `metric_D` for one instance: how much of all its gold functions its harnesses cover between them. */
export function featureCoverageOf(jobs: Group<Scored>) {
  const gold = jobs[0].instance.gold_patch_functions;
  const on = (state: 'gold' | 'mutant') => {
    const arms = jobs.flatMap((job) => job.arms.filter((arm) => arm.target_state === state));
    const runs = arms.flatMap((arm) => arm.coverage ?? []);
    return runs.length > 0 ? united(gold, runs) : null;
  };
  return { n_gold_functions: gold.length, gold: on('gold'), mutant: on('mutant') };
}

export function featureCoverageMeans(jobs: Scored[], reference: 'gold' | 'mutant') {
  const each = [...groupBy(jobs, (job) => job.instance).values()].map(featureCoverageOf);
  const onGold = known(each.map(({ gold }) => gold?.edge_coverage_pct));
  const onViolating = known(each.map(({ mutant }) => mutant?.edge_coverage_pct));
  const [gold, violating] = [mean(onGold), mean(onViolating)];
  return {
    exhaustive_side: reference,
    edge_coverage_pct_mean_gold: gold,
    edge_coverage_pct_mean_mutant: violating,
    edge_coverage_pct_delta_mean: gold === null || violating === null ? null : gold - violating,
    counts: { instances_with_gold: onGold.length, instances_with_mutant: onViolating.length },
  };
}

function united(functions: FunctionName[], runs: Coverage[]) {
  const each = functions.map((name) => [functionKey(name), unitedFunction(name, runs)] as const);
  const total = (key: keyof ReturnType<typeof unitedFunction>) => sum(each.map(([, counts]) => counts[key]));
  return {
    edge_coverage_pct: percent(total('covered_edges'), total('total_edges')),
    branch_coverage_pct: percent(total('covered_branches'), total('total_branches')),
    line_coverage_pct: percent(total('covered_lines'), total('total_lines')),
    covered_edges: total('covered_edges'),
    total_edges: total('total_edges'),
    covered_branches: total('covered_branches'),
    total_branches: total('total_branches'),
    covered_lines: total('covered_lines'),
    total_lines: total('total_lines'),
    per_function: Object.fromEntries(each),
  };
}

/** Items are united by line number, as in the paper, although violating implementations may number lines apart. */
function unitedFunction(name: FunctionName, runs: Coverage[]) {
  const measured = runs.flatMap(({ files }) => measureFunction(files, name) ?? []);
  const covered = (measure: keyof FunctionMeasures) => new Set(measured.flatMap((run) => run[measure].covered)).size;
  const total = (measure: keyof FunctionMeasures) => Math.max(0, ...measured.map((run) => run[measure].total));
  return {
    covered_edges: covered('edges'),
    total_edges: total('edges'),
    covered_branches: covered('branches'),
    total_branches: total('branches'),
    covered_lines: covered('lines'),
    total_lines: total('lines'),
    trials_with_data: count(measured, (run) => run.lines.covered.length > 0),
  };
}
