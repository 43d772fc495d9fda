import { realpath } from 'node:fs/promises';
import path from 'node:path';
import type Docker from 'dockerode';
import { isFeatureBenchImage } from '../../instances/instance-list.js';
import { packageText } from '../../package-files.js';
import { messageOf, UserError } from '../../user-error.js';
import { type Interpreter, parseProbe, probeSource } from '../interpreter.js';
import { OpenSandboxes } from '../open-sandboxes.js';
import { repositoryEntries } from '../repository-files.js';
import { runOrThrow } from '../run-command.js';
import type { Backend, BackendOptions, Draft, Environment, Snapshot } from '../sandbox.js';
import { ContainerSandbox, type Owner } from './container.js';
import { RUN_LABEL, removeContainer } from './create.js';
import { unlessGone } from './engine.js';
import { dockerImages } from './images.js';
import { singleUseContainer } from './single-use.js';

const SECOND_COPY = '/root/my_repo';

// Activating conda takes most of a second, so it is done once and its variables are kept.
const PROBE = `
conda=/opt/miniconda3; testbed=$conda/envs/testbed; python=$1
if [ -z "$python" ] && [ -x $testbed/bin/python ]; then python=$testbed/bin/python; fi
if [ "$python" = $testbed/bin/python ] && [ -f $conda/etc/profile.d/conda.sh ]; then
  exec bash -lc "{ . ~/.bashrc; . $conda/etc/profile.d/conda.sh; conda activate testbed; } >&2; exec $python -c \\"\\$0\\"" "$2"
fi
exec "\${python:-python3}" -c "$2"`;

export function dockerBackend(docker: Docker, { label, secrets, memoryMb }: BackendOptions): Backend {
  const sandboxes = new OpenSandboxes();
  const closing = new AbortController();
  const open = (image: string, owner: Owner, network = false) =>
    sandboxes.track((forget) => ContainerSandbox.open(docker, { image, network, label, memoryMb }, owner, forget));
  const removeImage = (id: string) => docker.getImage(id).remove({ force: true, noprune: true }).catch(unlessGone);

  async function freeze(sandbox: ContainerSandbox): Promise<Snapshot> {
    // The image inherits the container's label.
    const { Id }: { Id: string } = await sandbox.container.commit();
    await sandbox.dispose();
    return {
      sharesFiles: false,
      open: (options) => open(Id, sandbox.owner, options?.network),
      openOnce: () =>
        sandboxes.track(async (forget) =>
          singleUseContainer(docker, { image: Id, network: false, label, memoryMb }, forget),
        ),
      dispose: () => removeImage(Id),
    };
  }

  async function draft(environment: Environment): Promise<Draft> {
    const sandbox = await open(environment.image, { uid: 0, gid: 0 });
    try {
      const interpreter = await findInterpreter(sandbox, environment);
      await placeRepository(sandbox, environment, interpreter, secrets);
      return {
        ...sandbox.as('owner'),
        start: (command) => sandbox.start(command),
        interpreter,
        hide: (paths) => removeAsRoot(sandbox, paths),
        freeze: () => freeze(sandbox),
      };
    } catch (error) {
      await sandbox.dispose();
      throw error;
    }
  }

  async function sweep(): Promise<void> {
    const filters = { label: [`${RUN_LABEL}=${label}`] };
    const containers = await docker.listContainers({ all: true, filters });
    await Promise.all(containers.map(({ Id }) => removeContainer(docker.getContainer(Id))));
    await Promise.all((await docker.listImages({ all: true, filters })).map(({ Id }) => removeImage(Id)));
  }

  async function close(): Promise<void> {
    closing.abort();
    await sandboxes.close();
    await sweep();
  }

  const images = dockerImages(docker, closing.signal);
  return { name: 'docker', isolated: true, images, cautions: (names) => cautions(docker, names), draft, sweep, close };
}

async function cautions(docker: Docker, images: string[]): Promise<string[]> {
  const { Architecture, MemoryLimit, PidsLimit } = await docker.info();
  const emulated = !/x86_64|amd64/.test(Architecture) && images.some(isFeatureBenchImage);
  return [
    emulated &&
      `The engine is ${Architecture}, and FeatureBench's images are amd64 only. They need emulation (Rosetta or QEMU), under which arms are slower and may time out.`,
    (MemoryLimit === false || PidsLimit === false) &&
      'The engine cannot cap memory or processes, as when it is rootless without cgroup v2. One harness could exhaust the machine.',
  ].filter((caution) => caution !== false);
}

async function findInterpreter(sandbox: ContainerSandbox, { image, python }: Environment): Promise<Interpreter> {
  const argv = ['/bin/sh', '-c', PROBE, 'sh', python ?? '', probeSource()];
  const output = await runOrThrow(sandbox.as('owner'), `start Python in ${image}`, { argv }).catch((error) => {
    throw new UserError(
      messageOf(error),
      'In a container, "python" names an interpreter inside the image. Set it with --python, choose another image with --image, or use --sandbox local.',
    );
  });
  return parseProbe(output);
}

async function placeRepository(
  sandbox: ContainerSandbox,
  { folder }: Environment,
  interpreter: Interpreter,
  secrets: string[],
): Promise<void> {
  const ids = await runOrThrow(sandbox.as('owner'), 'find the user', { argv: ['/bin/sh', '-c', 'id -u; id -g'] });
  const [uid = 0, gid = 0] = ids.trim().split(/\s+/).map(Number);
  sandbox.owner = { uid, gid };
  if (folder) {
    const root = await realpath(folder);
    const wanted = new Set((await repositoryEntries(root, secrets)).map(({ name }) => path.join(root, name)));
    await removeAsRoot(sandbox, [sandbox.paths.repo, SECOND_COPY]);
    await sandbox.upload(root, sandbox.paths.repo, (file) => !wanted.has(file));
  }
  const script = packageText('featurebench/sandbox/docker/adopt_repository.py');
  await runOrThrow(sandbox.as('root'), 'set up the repository', {
    argv: [interpreter.executable, '-I', '-c', script, sandbox.paths.repo, SECOND_COPY, String(uid), String(gid)],
  });
  await runOrThrow(sandbox.as('owner'), 'make a home directory', { argv: ['mkdir', '-p', sandbox.paths.home] });
}

async function removeAsRoot(sandbox: ContainerSandbox, paths: string[]): Promise<void> {
  if (paths.length > 0) await runOrThrow(sandbox.as('root'), 'remove files', { argv: ['rm', '-rf', '--', ...paths] });
}
