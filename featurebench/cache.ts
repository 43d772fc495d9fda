import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, rename, rm } from 'node:fs/promises';
import path from 'node:path';
import envPaths from 'env-paths';

const building = new Map<string, Promise<string>>();

export function cachePath(...parts: string[]): string {
  return path.resolve(process.env.SPECGUARD_CACHE_DIR || envPaths('specguard', { suffix: '' }).cache, ...parts);
}

/** Runs `work` with an empty directory in the cache, and removes it afterwards. */
export async function withScratch<T>(work: (dir: string) => Promise<T>): Promise<T> {
  await mkdir(cachePath('scratch'), { recursive: true });
  const dir = await mkdtemp(cachePath('scratch', 'tmp-'));
  try {
    return await work(dir);
  } finally {
    await rm(dir, { recursive: true, force: true });
  }
}

/** A directory in the cache that `build` fills once. It appears whole or not at all, even with two processes. */
export function cachedTool(name: string, build: (dir: string, scratch: string) => Promise<void>): Promise<string> {
  const target = cachePath('tools', name);
  if (existsSync(target)) return Promise.resolve(target);
  const pending =
    building.get(target) ??
    withScratch(async (scratch) => {
      const dir = path.join(scratch, 'tool');
      await mkdir(dir);
      await build(dir, scratch);
      await mkdir(path.dirname(target), { recursive: true });
      await rename(dir, target).catch((error) => {
        if (!existsSync(target)) throw error;
      });
      return target;
    }).finally(() => building.delete(target));
  building.set(target, pending);
  return pending;
}
