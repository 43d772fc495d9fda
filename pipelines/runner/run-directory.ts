import { existsSync } from 'node:fs';
import { mkdir, readFile } from 'node:fs/promises';
import path from 'node:path';
import { codeOf, UserError } from '../../featurebench/user-error.js';
import { CannotWrite, writeText } from './run-files.js';

export const METADATA_FILE = 'run_metadata.json';
const LATEST_FILE = 'latest_run.txt';

function localTimestamp(time: Date): string {
  const shifted = new Date(time.getTime() - time.getTimezoneOffset() * 60_000);
  return shifted.toISOString().slice(0, 19).replace('T', '__').replaceAll(':', '-');
}

/** Makes `<outputDir>/runs/<timestamp>__<tag>`. */
export async function createRunDirectory(outputDir: string, tag = ''): Promise<string> {
  const label = tag
    .replace(/[^\w.-]+/g, '-')
    .replace(/^-+|-+$/g, '')
    .slice(0, 100);
  const runs = path.resolve(outputDir, 'runs');
  // Two runs that start in the same second get different names.
  for (let time = Date.now(); ; time += 1000) {
    const dir = path.join(runs, [localTimestamp(new Date(time)), label].filter(Boolean).join('__'));
    try {
      await mkdir(runs, { recursive: true });
      await mkdir(dir);
      return dir;
    } catch (error) {
      if (codeOf(error) !== 'EEXIST' || !existsSync(dir)) throw new CannotWrite(dir, error);
    }
  }
}

export function markLatest(outputDir: string, dir: string): Promise<void> {
  return writeText(path.resolve(outputDir, LATEST_FILE), `${dir}\n`);
}

/** The directory that `--resume` names: a path, or `latest` for the newest run under `outputDir`. */
export async function findRunDirectory(name: string, outputDir: () => Promise<string>): Promise<string> {
  const dir = name === 'latest' ? await latestRun(await outputDir()) : path.resolve(name);
  if (existsSync(path.join(dir, METADATA_FILE))) return dir;
  throw new UserError(
    `${dir} is not a run directory: it has no ${METADATA_FILE}.`,
    'Give --resume a directory under <output-dir>/runs/, or "latest".',
  );
}

async function latestRun(outputDir: string): Promise<string> {
  const pointer = path.resolve(outputDir, LATEST_FILE);
  const recorded = await readFile(pointer, 'utf8').catch(() => {
    throw new UserError(`There is no run to resume: ${pointer} is missing.`, 'Give --output-dir, or name the run.');
  });
  // By name first, so that an output directory that was moved or copied resumes its own run.
  const here = path.resolve(outputDir, 'runs', path.basename(recorded.trim()));
  return existsSync(here) ? here : recorded.trim();
}
