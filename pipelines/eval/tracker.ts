import { formatDollars, formatDuration, type Meter } from '../runner/progress.js';
import type { Run } from '../runner/run.js';
import type { UnitResult } from '../runner/unit.js';
import type { Job } from './jobs.js';

const REFRESH_MS = 1000;

/** Shows how far stages 2 and 3 have come, and says each kind of failure once. */
export class Tracker {
  failures = 0;
  private done = 0;
  private kept = 0;
  private arms = 0;
  private readonly reported = new Set<string>();
  private readonly started = performance.now();
  private readonly meter: Meter;
  private readonly timer: NodeJS.Timeout;

  constructor(
    private readonly run: Run,
    private readonly total: number,
  ) {
    this.meter = run.progress.meter();
    // The cost grows between one finished task and the next.
    this.timer = setInterval(() => this.show(), REFRESH_MS).unref();
    this.show();
  }

  jobDone(job: Job, units: { result: UnitResult; reused: boolean }[], arms: number): void {
    this.done += 1;
    this.arms += arms;
    if (units.length > 0 && units.every(({ reused }) => reused)) this.kept += 1;
    for (const failure of units.flatMap(({ result }) => result.infra_failure ?? [])) {
      this.failures += 1;
      if (this.reported.has(failure) || this.run.signal.aborted) continue;
      this.reported.add(failure);
      this.run.warn(`${job.instance.instance_id} ${job.specId}: ${failure}`);
    }
    this.show();
  }

  finish(): void {
    clearInterval(this.timer);
    this.meter.finish(`${this.counts()}, in ${formatDuration(this.seconds())}`);
  }

  private show(): void {
    // Tasks that were kept from an earlier invocation took no time, and say nothing of the pace.
    const worked = this.done - this.kept;
    const left = worked > 0 ? `, ${formatDuration((this.seconds() / worked) * (this.total - this.done))} left` : '';
    this.meter.update(this.done / this.total, this.counts() + left);
  }

  private counts(): string {
    const kept = this.kept > 0 ? ` (${this.kept} kept)` : '';
    const failed = this.failures > 0 ? `, ${this.failures} failed` : '';
    const cost = formatDollars(this.run.ledger.dollars);
    return `${this.done}/${this.total} tasks${kept}, ${this.arms} arms${failed}, cost ${cost}`;
  }

  private seconds(): number {
    return (performance.now() - this.started) / 1000;
  }
}
