import type { Adapter } from './adapter.js';
import { codex } from './codex.js';

export const ADAPTERS: ReadonlyMap<string, Adapter> = new Map([['codex', codex]]);
