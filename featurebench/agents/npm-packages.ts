import { createReadStream } from 'node:fs';
import path from 'node:path';
import { pipeline } from 'node:stream/promises';
import { createGunzip } from 'node:zlib';
import { execa } from 'execa';
import tarFs from 'tar-fs';
import { cachedTool, withScratch } from '../cache.js';
import type { Interpreter } from '../sandbox/interpreter.js';
import { UserError } from '../user-error.js';

const EXACT_VERSION = /^\d+\.\d+\.\d+(-[\w.-]+)?$/;

/** Goes through the user's npm, so that their mirror, proxy and credentials apply. */
async function npm(args: string[], spec: string, scratch: string): Promise<unknown> {
  const options = ['--json', '--cache', path.join(scratch, 'npm'), '--no-update-notifier', '--ignore-scripts'];
  const result = await execa('npm', [...args, ...options, '--', spec], { cwd: scratch, reject: false });
  if (!result.failed && result.stdout) return JSON.parse(result.stdout);
  const reason = result.stderr?.split('\n').slice(0, 3).join(' ') || result.code || 'no such version';
  throw new UserError(
    `Could not fetch ${spec} with npm: ${reason}`,
    'Check tool_version in the config, and that npm is installed and reaches its registry.',
  );
}

/** The exact version that a tag or range stands for today. An empty one means the newest. */
export async function resolveVersion(name: string, version: string): Promise<string> {
  if (EXACT_VERSION.test(version)) return version;
  const found = await withScratch((scratch) => npm(['view'], `${name}@${version || 'latest'}`, scratch));
  return ([found].flat().at(-1) as { version: string }).version;
}

/** A directory in the cache with the files of one package. None of its scripts runs. */
export function npmPackage(name: string, version: string): Promise<string> {
  return cachedTool(`${name}@${version}`.replaceAll('/', '+'), async (dir, scratch) => {
    const packed = Object.values((await npm(['pack'], `${name}@${version}`, scratch)) as object)[0];
    const archive = createReadStream(path.join(scratch, packed.filename));
    await pipeline(archive, createGunzip(), tarFs.extract(dir, { strip: 1, readable: true }) as never);
  });
}

/** The sandbox's platform, as the names of packages with binaries spell it. */
export function npmPlatform({ system, machine, libc }: Interpreter, needs: 'glibc' | 'nothing'): string {
  const cpu = { x86_64: 'x64', aarch64: 'arm64' }[machine];
  if (system === 'linux' && cpu && (needs === 'nothing' || libc === needs)) return `linux-${cpu}`;
  throw new UserError(
    `This agent CLI needs Linux${needs === 'glibc' ? ' with glibc' : ''} on x86-64 or arm64, and the sandbox is ${system} on ${machine}.`,
    'Use --sandbox docker, with an image based on Debian or Ubuntu.',
  );
}
