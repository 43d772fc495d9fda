import { type Runner, SandboxLost } from './sandbox.js';

/** The sandboxes of one backend that are open or being opened, so that closing it misses none. */
export class OpenSandboxes {
  private readonly open = new Set<Promise<Runner>>();
  private closed = false;

  /** `create` gets a function to call once its sandbox is gone. */
  async track<S extends Runner>(create: (forget: () => void) => Promise<S>): Promise<S> {
    if (this.closed) throw new SandboxLost('the run is stopping');
    const forget = () => void this.open.delete(opening);
    const opening: Promise<S> = create(forget);
    this.open.add(opening);
    opening.catch(forget);
    return opening;
  }

  async close(): Promise<void> {
    this.closed = true;
    await Promise.allSettled([...this.open].map(async (opening) => (await opening).dispose()));
  }
}
