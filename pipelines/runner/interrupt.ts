export class Interrupted extends Error {
  constructor() {
    super('Interrupted.');
  }
}

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
/** A launcher such as npm passes on the Ctrl-C that the terminal has already sent to us. */
const ECHO_MS = 500;

/** The first Ctrl-C aborts `controller`, so that work stops and cleans up; a second one exits at once. */
export function abortOnInterrupt(controller: AbortController): void {
  let first: number | undefined;
  for (const signal of SIGNALS) {
    process.on(signal, () => {
      first ??= performance.now();
      if (performance.now() - first > ECHO_MS) process.exit(130);
      controller.abort(new Interrupted());
    });
  }
}
