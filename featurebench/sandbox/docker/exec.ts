import { once } from 'node:events';
import { PassThrough } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import type Docker from 'dockerode';
import { messageOf } from '../../user-error.js';
import { readFrames } from '../frames.js';
import { type Command, SandboxLost, type SandboxProcess } from '../sandbox.js';

const STDERR_FRAME = 2;
const KILLED = 137;

export interface ExecOptions {
  user: string;
  workdir: string;
  /** Fires when the container is disposed of. */
  signal: AbortSignal;
}

export async function startExec(
  container: Docker.Container,
  { argv, env = {} }: Command,
  { user, workdir, signal }: ExecOptions,
): Promise<SandboxProcess> {
  const exec = await container.exec({
    Cmd: argv,
    Env: Object.entries(env).map(([name, value]) => `${name}=${value}`),
    User: user,
    WorkingDir: workdir,
    AttachStdin: true,
    AttachStdout: true,
    AttachStderr: true,
  });
  // Without `hijack` the end of stdin never reaches the process. A start that fails keeps its socket until the abort.
  const socket = await exec.start({ hijack: true, stdin: true, abortSignal: signal });
  const [stdin, stdout, stderr] = [new PassThrough(), new PassThrough(), new PassThrough()];
  const drop = () => socket.destroy();
  socket.on('error', () => {});
  signal.addEventListener('abort', drop);
  stdin.pipe(socket);

  async function follow(): Promise<number> {
    try {
      signal.throwIfAborted();
      for await (const { type, data } of readFrames(socket)) {
        const sink = type === STDERR_FRAME ? stderr : stdout;
        if (!sink.write(data) && !sink.destroyed) await once(sink, 'drain', { signal });
      }
    } catch (error) {
      // A process that exits without reading its input resets the socket. Its exit code still stands.
      if (signal.aborted) throw new SandboxLost(messageOf(error));
    } finally {
      signal.removeEventListener('abort', drop);
      stdout.end();
      stderr.end();
      stdin.unpipe(socket).resume();
      drop();
    }
    const code = await exitCode(container, exec).catch((error) => {
      throw new SandboxLost(messageOf(error));
    });
    if (signal.aborted) throw new SandboxLost('it was disposed of');
    return code;
  }
  return { stdin, stdout, stderr, exited: follow() };
}

async function exitCode(container: Docker.Container, exec: Docker.Exec): Promise<number> {
  for (let wait = 2; wait < 5000; wait *= 2) {
    const { Running, ExitCode } = await exec.inspect();
    if (Running || ExitCode === null) {
      await sleep(wait);
      continue;
    }
    // A kill from inside, or by the memory cap, looks like the container's removal until the engine catches up.
    if (ExitCode === KILLED) {
      await sleep(500);
      if (!(await container.inspect()).State.Running) throw new Error('its container was stopped');
    }
    return ExitCode;
  }
  throw new Error('the connection to the engine dropped while the command ran');
}
