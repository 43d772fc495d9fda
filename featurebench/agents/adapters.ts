import type { Adapter } from './adapter.js';
import { claudeCode } from './claude-code.js';
import { codex } from './codex.js';
import { command } from './command.js';
import { opencode } from './opencode.js';

export const ADAPTERS: ReadonlyMap<string, Adapter> = new Map(
  Object.entries({ codex, claude_code: claudeCode, opencode, command }),
);
