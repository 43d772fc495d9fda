/** Measures the time during which at least one call was failing. That time is not the agent's. */
export class OutageClock {
  private failing = 0;
  private since = 0;
  private lostMs = 0;

  /** A call has failed for the first time, after trying for `seconds`. */
  begin(seconds: number): void {
    if (this.failing++ === 0) this.since = performance.now() - seconds * 1000;
  }

  /** That call is over. Its last try took `seconds`, which it would have taken anyway. */
  end(seconds: number): void {
    if (--this.failing === 0) this.lostMs += performance.now() - this.since - seconds * 1000;
  }

  get seconds(): number {
    return (this.lostMs + (this.failing > 0 ? performance.now() - this.since : 0)) / 1000;
  }
}
