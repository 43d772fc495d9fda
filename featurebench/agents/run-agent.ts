import { setTimeout as sleep } from 'node:timers/promises';
import type { PythonSandbox } from '../instances/python-sandbox.js';
import type { Failure } from '../llm/failures.js';
import { Gateway, type GatewayOptions, type Halt } from '../llm/gateway.js';
import { isJson, type Json } from '../llm/protocols/protocol.js';
import { OutputBuffer } from '../sandbox/output-buffer.js';
import { runWithTunnel, TUNNEL_ADDRESS } from '../sandbox/tunnel.js';
import type { Adapter, AgentSetup } from './adapter.js';

const MAX_OUTPUT_BYTES = 4 * 2 ** 20;

export interface AgentJob extends Omit<GatewayOptions, 'routes' | 'model'> {
  adapter: Adapter;
  setup: AgentSetup;
  prompt: string;
  timeoutSeconds: number | null;
}

export type Ending =
  { reason: 'finished' | 'step_budget' | 'timeout' } | { reason: 'provider_failure'; failure: Failure };

export interface AgentRun {
  ending: Ending;
  /** Null if the agent did not exit by itself. */
  exitCode: number | null;
  output: string;
  /** By the CLI's own account. */
  stepCounts: Record<string, number>;
  steps: number;
  replayedSteps: number;
  refusals: number;
  failures: Failure[];
}

/** Runs an agent CLI until it exits or must stop. It may still be running: read its files, then dispose of the sandbox. */
export async function runAgent(sandbox: PythonSandbox, job: AgentJob): Promise<AgentRun> {
  const { adapter, setup } = job;
  const command = await installAgent(sandbox, job);
  const gateway = new Gateway({ ...job, routes: adapter.routes(setup), model: setup.model });
  const output = new OutputBuffer(MAX_OUTPUT_BYTES);
  const over = new AbortController();
  const running = runWithTunnel(sandbox, {
    ...command,
    python: sandbox.interpreter.executable,
    stdin: job.prompt,
    onConnection: (connection) => gateway.accept(connection),
    onOutput: (chunk) => output.add(chunk),
  });
  const stop = await Promise.race([
    gateway.halted,
    running,
    deadline(job.timeoutSeconds, gateway, over.signal),
  ]).finally(() => {
    over.abort();
    return gateway.close();
  });

  const text = output.bytes().toString();
  const { steps, replayedSteps, refusals, failures } = gateway;
  return {
    ending: endingOf(stop, gateway),
    exitCode: typeof stop === 'number' ? stop : null,
    output: text,
    stepCounts: adapter.countSteps(jsonLines(text)),
    ...{ steps, replayedSteps, refusals, failures },
  };
}

async function installAgent(sandbox: PythonSandbox, { adapter, setup }: AgentJob) {
  const tool = await adapter.install(setup.version, sandbox.interpreter);
  await sandbox.addTool('agent', tool.dir);
  const toolDir = `${sandbox.paths.tools}/agent`;
  const { home } = sandbox.paths;
  const PATH = [...tool.bin.map((dir) => `${toolDir}/${dir}`), sandbox.env.PATH].join(':');
  // Agents run their commands in a login shell, where the system's profile resets PATH and so loses the interpreter.
  await sandbox.writeFiles([{ path: `${home}/.profile`, content: 'export PATH="$SPECGUARD_PATH"\n' }]);
  const { argv, env } = adapter.launch({ ...setup, gateway: `http://${TUNNEL_ADDRESS}`, toolDir, home });
  return { argv, env: { HOME: home, PATH, SPECGUARD_PATH: PATH, ...env } };
}

async function deadline(seconds: number | null, gateway: Gateway, signal: AbortSignal): Promise<'timeout'> {
  const started = performance.now();
  while (!seconds || (performance.now() - started) / 1000 - gateway.outageSeconds < seconds) {
    await sleep(200, null, { signal });
  }
  return 'timeout';
}

function endingOf(stop: Halt | number | 'timeout', gateway: Gateway): Ending {
  if (typeof stop === 'object' && stop.reason === 'provider_failure') return stop;
  if (gateway.budgetSpent) return { reason: 'step_budget' };
  return { reason: stop === 'timeout' ? 'timeout' : 'finished' };
}

export function jsonLines(text: string): Json[] {
  return text.split('\n').flatMap((line) => {
    try {
      return line.startsWith('{') ? [JSON.parse(line)].filter(isJson) : [];
    } catch {
      return [];
    }
  });
}
