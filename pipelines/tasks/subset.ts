import { readText } from '../../featurebench/input-files.js';
import { UserError } from '../../featurebench/user-error.js';

export type Subset = [instanceId: string, specId: string][];

const HEADINGS = [/^#? ?instance([ _-]?id)?$/i, /^#? ?spec([ _-]?id)?$/i];

function cellsOf(line: string): string[] {
  const cells = line.split(/[\t,;|]/).map((cell) =>
    cell
      .trim()
      .replace(/^(["'])(.*)\1$/, '$2')
      .trim(),
  );
  return cells.length > 1 ? cells : line.trim().split(/\s+/);
}

/**
 * Reads a list of tasks: an instance id and a spec id on each line, with `#` comments. Under a header row, which may
 * itself be a comment, the two may stand in any columns.
 */
export async function readSubset(file: string): Promise<Subset> {
  const pairs = new Map<string, Subset[number]>();
  let columns: number[] | undefined;
  for (const [index, line] of (await readText(file, 'subset')).split(/\r\n?|\n/).entries()) {
    const headed = HEADINGS.map((heading) => cellsOf(line).findIndex((cell) => heading.test(cell)));
    const isComment = /^\s*("?#|sep=)/.test(line);
    // A comment with spaces between its words is prose, even if it names both.
    if (!headed.includes(-1) && !(isComment && !/[\t,;|]/.test(line))) {
      columns = headed;
      continue;
    }
    const cells = cellsOf(line.replace(/\s#.*/, ''));
    const filled = cells.filter(Boolean);
    if (isComment || filled.length === 0) continue;
    const [instanceId, specId] =
      columns && filled.length > 2 ? columns.map((column) => cells[column]) : inOrder(filled, columns);
    if (!instanceId || !specId || (!columns && filled.length > 2)) {
      throw new UserError(
        `${file}:${index + 1}: expected an instance id and a spec id, found "${line.slice(0, 200)}".`,
        'Put the two on each line, or name their columns instance_id and spec_id in a header. Start a comment with #.',
      );
    }
    pairs.set(`${instanceId}\n${specId}`, [instanceId, specId]);
  }
  if (pairs.size === 0) throw new UserError(`${file} lists no task.`, 'Add lines of "<instance id> <spec id>".');
  return [...pairs.values()];
}

function inOrder(cells: string[], [instanceColumn = 0, specColumn = 1]: number[] = []): string[] {
  return instanceColumn < specColumn ? cells : cells.toReversed();
}
