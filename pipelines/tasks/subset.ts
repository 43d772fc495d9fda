import { readLines } from '../../featurebench/input-files.js';
import { UserError } from '../../featurebench/user-error.js';

export type Subset = [instanceId: string, specId: string][];

/** Reads a list of tasks: an instance id and a spec id on each line, with `#` comments and an optional header. */
export async function readSubset(file: string): Promise<Subset> {
  const pairs = new Map<string, Subset[number]>();
  for await (const { text, number } of readLines(file, 'subset')) {
    const fields = text
      .replace(/(^"?|\s)#.*/, '')
      .split(/[\s,;|"']+/)
      .filter(Boolean);
    if (fields.length === 0 || /^(sep=|instance([ _-]?id)? spec([ _-]?id)?)$/i.test(fields.join(' '))) continue;
    const [instanceId, specId] = fields;
    if (!instanceId || !specId || fields.length > 2) {
      throw new UserError(
        `${file}:${number}: expected an instance id and a spec id, found "${text.slice(0, 200)}".`,
        'Put the two on each line, with a tab, space or comma between them. Start a comment with #.',
      );
    }
    pairs.set(`${instanceId}\n${specId}`, [instanceId, specId]);
  }
  if (pairs.size === 0) throw new UserError(`${file} lists no task.`, 'Add lines of "<instance id> <spec id>".');
  return [...pairs.values()];
}
