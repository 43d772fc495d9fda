import { execa } from 'execa';
import { cachedTool } from '../cache.js';
import type { Interpreter } from '../sandbox/interpreter.js';
import { UserError } from '../user-error.js';

/** The last release for Python 3.9. It is pinned because releases differ in what they count as a branch. */
const COVERAGE_VERSION = '7.10.7';

/** A host directory with coverage.py built for `interpreter`, fetched once with the host's pip. */
export function coverageFor({ version, system, machine, libc, executable }: Interpreter): Promise<string> {
  const platform = `${libc === 'glibc' ? 'manylinux_2_28' : 'musllinux_1_2'}_${machine}`;
  const target = ['--python-version', version.join('.'), ...(system === 'linux' ? ['--platform', platform] : [])];
  const name = `coverage-${COVERAGE_VERSION}-py${version.join('.')}-${system === 'linux' ? platform : system}`;
  return cachedTool(name, async (dir, scratch) => {
    const install = ['-m', 'pip', 'install', '--quiet', '--no-deps', '--no-compile', '--no-cache-dir', '--no-user'];
    const args = [...install, '--only-binary=:all:', ...target, '--target', dir, `coverage==${COVERAGE_VERSION}`];
    // pip asks rustc for its version, which makes rustup write to its home.
    const env = {
      TMPDIR: scratch,
      RUSTUP_HOME: scratch,
      PIP_REQUIRE_VIRTUALENV: '0',
      PIP_DISABLE_PIP_VERSION_CHECK: '1',
    };
    const reasons: string[] = [];
    for (const python of ['python3', executable]) {
      const result = await execa(python, args, { env, reject: false });
      if (!result.failed) return;
      reasons.push(result.stderr?.trim().split('\n').at(-1) || `${python}: ${result.code}`);
    }
    throw new UserError(
      `Could not fetch coverage.py ${COVERAGE_VERSION}: ${reasons[0]}`,
      'It is fetched once, with "python3 -m pip". Install pip (on Debian and Ubuntu: apt install python3-pip) and check that it reaches its index.',
    );
  });
}
