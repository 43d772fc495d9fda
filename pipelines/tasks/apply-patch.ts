import { lstat, mkdir, readFile, writeFile } from 'node:fs/promises';
import { devNull } from 'node:os';
import path from 'node:path';
import { execa } from 'execa';
import { withScratch } from '../../featurebench/cache.js';
import { isWithin } from '../../featurebench/sandbox/repository-files.js';
import { UserError } from '../../featurebench/user-error.js';
import { patchedFiles } from './patch-text.js';

/** File contents by path in the repository. A file that does not exist has no entry. */
export type Contents = ReadonlyMap<string, Buffer>;

// The second try is for patches that lost trailing blank lines on their way through a data set.
const TRIES = [[], ['--recount', '--unidiff-zero']];

export class PatchRejected extends Error {}

/** The files as `git apply` leaves them. It runs on the host, on copies, so a patch applies whole or not at all. */
export function applyPatch(files: Contents, patch: string, options: { reverse?: boolean } = {}): Promise<Contents> {
  if (patch.trim() === '') return Promise.resolve(files);
  return withScratch(async (dir) => {
    const names = patchedFiles(patch);
    for (const name of names) {
      const file = path.join(dir, name);
      if (!isWithin(dir, file)) throw new PatchRejected(`${name} is outside the repository`);
      const content = files.get(name);
      if (content) await mkdir(path.dirname(file), { recursive: true }).then(() => writeFile(file, content));
    }
    await gitApply(dir, patch.endsWith('\n') ? patch : `${patch}\n`, options.reverse ? ['--reverse'] : []);
    const result = new Map(files);
    for (const name of names) {
      const found = await lstat(path.join(dir, name)).catch(() => undefined);
      if (found && !found.isFile()) throw new PatchRejected(`${name} would not be a regular file`);
      if (found) result.set(name, await readFile(path.join(dir, name)));
      else result.delete(name);
    }
    return result;
  });
}

async function gitApply(cwd: string, patch: string, flags: string[]): Promise<void> {
  // No repository above the scratch directory, and no setting of the user's, may change the result.
  const env = {
    PATH: process.env.PATH,
    GIT_CEILING_DIRECTORIES: path.dirname(cwd),
    GIT_CONFIG_GLOBAL: devNull,
    GIT_CONFIG_NOSYSTEM: '1',
  };
  const reasons: string[] = [];
  for (const leniency of TRIES) {
    const args = ['apply', '--whitespace=nowarn', ...flags, ...leniency];
    const result = await execa('git', args, { cwd, env, extendEnv: false, input: patch, reject: false });
    if (!result.failed) return;
    if (result.code === 'ENOENT') throw new UserError('git is needed to apply patches.', 'Install git.');
    reasons.push(result.stderr.replaceAll('error: ', '').replaceAll('\n', '; '));
  }
  throw new PatchRejected(reasons[0]);
}
