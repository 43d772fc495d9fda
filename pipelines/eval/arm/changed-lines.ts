import { diffArrays } from 'diff';
import type { CodeState } from '../../tasks/code-states.js';

/** Line numbers by file. */
export type Lines = Record<string, number[]>;

export interface ChangedLines {
  /** Numbered as in gold. */
  removed: Lines;
  /** Numbered as in the violating implementation. */
  added: Lines;
}

/** Compares the files themselves, since a patch may have applied at other lines than its headers say. */
export function changedLines(gold: CodeState, violating: CodeState): ChangedLines {
  const result: ChangedLines = { removed: {}, added: {} };
  for (const name of [...violating.keys()].filter((file) => file.endsWith('.py'))) {
    const linesIn = (state: CodeState) => state.get(name)?.content.toString('latin1').split('\n') ?? [];
    const next = { removed: 1, added: 1 };
    for (const part of diffArrays(linesIn(gold), linesIn(violating))) {
      const side = part.added ? 'added' : 'removed';
      if (part.added || part.removed) {
        result[side][name] = [...(result[side][name] ?? []), ...part.value.map((_, offset) => next[side] + offset)];
      }
      if (!part.added) next.removed += part.count;
      if (!part.removed) next.added += part.count;
    }
  }
  return result;
}
