import type { Route } from '../llm/gateway.js';
import type { Json } from '../llm/protocols/protocol.js';
import type { Interpreter } from '../sandbox/interpreter.js';
import type { Command } from '../sandbox/sandbox.js';
import { UserError } from '../user-error.js';

/** What stands in for the key inside a sandbox. The gateway ignores it. */
export const DUMMY_KEY = 'specguard-gateway';

/** One agent as the user set it up. */
export interface AgentSetup {
  model: string;
  version: string;
  /** The name of its `[infer_config.<name>]` table, for messages. */
  configName: string;
  /** That table's values, over the environment's. They hold the key, and stay on the host. */
  variables: Record<string, string | undefined>;
}

export interface Launch extends AgentSetup {
  /** `http://host:port`, as the sandbox reaches the gateway. */
  gateway: string;
  /** Where the directory that `install` returned is, in the sandbox. */
  toolDir: string;
  home: string;
}

/** All that is particular to one agent CLI. The prompt arrives on its stdin. */
export interface Adapter {
  /** Its npm package. */
  package: string;
  /** The variables that change how it behaves, and so belong to a result's inputs. None is a secret. */
  settings: string[];
  /** Whether this agent's `input_tokens` in the reports count cached tokens, as its provider's do. */
  inputIncludesCache: boolean;
  /** The gateway's paths for it. Throws if the key is missing. */
  routes(setup: AgentSetup): Record<string, Route>;
  /** A host directory with the CLI for this platform, and the directories in it that belong on PATH. */
  install(version: string, platform: Interpreter): Promise<{ dir: string; bin: string[] }>;
  launch(launch: Launch): Command;
  /** Counts its own kinds of step in the JSON lines that it printed. */
  countSteps(events: Json[]): Record<string, number>;
}

/** The key and the URL of one API path, from the pair of variables `<prefix>_API_KEY` and `<prefix>_BASE_URL`. */
export function endpoint(setup: AgentSetup, prefix: string, defaultBase: string | undefined, path: string) {
  const where = `Set it under [infer_config.${setup.configName}] in config_eval.toml, or in the environment.`;
  const key = setup.variables[`${prefix}_API_KEY`]?.trim();
  const base = setup.variables[`${prefix}_BASE_URL`]?.trim() || defaultBase;
  if (!key) throw new UserError(`${prefix}_API_KEY is not set.`, where);
  if (/[^\x21-\x7e]/.test(key)) throw new UserError(`${prefix}_API_KEY holds a space or a non-ASCII character.`, where);
  if (!base) throw new UserError(`${prefix}_BASE_URL is not set.`, where);
  if (!/^https?:\/\//i.test(base) || !URL.canParse(base)) {
    throw new UserError(`${prefix}_BASE_URL is not a URL that starts with http:// or https://.`, where);
  }
  const url = new URL(base);
  url.pathname = url.pathname.replace(/\/*$/, path);
  return { key, url: url.href };
}
