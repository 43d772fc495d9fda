// Four published pydantic tasks, which are not part of the project. SPECGUARD_TEST_PUBLISHED names their folder.
import path from 'node:path';
import { execa } from 'execa';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { readTaskFile } from '../pipelines/tasks/task-file.js';
import { witnessHarness } from '../pipelines/tasks/witness.js';
import { evaluate, specguard } from '../tests/support/cli.js';
import { deriveImage, image } from '../tests/support/engines.js';
import { folder, jsonl, writeFiles } from '../tests/support/files.js';
import { commands, configFor, provider, saving } from '../tests/support/scripted-agent.js';
import { submission } from '../tests/support/task-set.js';

const PYDANTIC = 'pydantic==2.12.5';
const ENVIRONMENT = '/opt/miniconda3/envs/testbed';
const dir = folder();
const tasks = path.join(dir, 'set/tasks.jsonl');
let built;
let group;

beforeAll(async () => {
  await execa('python3', ['-m', 'venv', `${dir}/venv`]);
  await execa(`${dir}/venv/bin/pip`, ['install', PYDANTIC]);
  await execa(`${dir}/venv/bin/python`, [`${process.env.SPECGUARD_TEST_PUBLISHED}/prepare`, 'pydantic', `${dir}/set`]);
  [group] = await readTaskFile(tasks, () => {});

  const version = [
    'run',
    '--rm',
    '--network',
    'none',
    image,
    'python3',
    '-c',
    'import sys; print("%d.%d" % sys.version_info[:2])',
  ];
  const wheels = ['--only-binary=:all:', '--python-version', (await execa('docker', version)).stdout];
  await execa(`${dir}/venv/bin/pip`, ['install', ...wheels, '--target', `${dir}/files/packages`, PYDANTIC]);
  await execa('cp', ['-a', `${dir}/set/repo`, `${dir}/files/repo`]);
  built = await deriveImage(
    `python3 -m venv --without-pip ${ENVIRONMENT}; mv /files/packages/* ${ENVIRONMENT}/lib/python3*/site-packages/
    cp -a /files/repo /root/my_repo; mv /files/repo /testbed; mkdir /testbed/.git; rm -r /files; ! command -v node`,
    { files: `${dir}/files` },
  );
  writeFiles(dir, {
    'image.jsonl': jsonl([{ instance_id: group.instance_id, repo: 'pydantic/pydantic', image_name: built.name }]),
  });
});
afterAll(() => built?.remove());

const IN_IMAGE = ['--sandbox', 'docker', '--instances', `${dir}/image.jsonl`];

test.each([
  ['local', ['--sandbox', 'local']],
  ['docker', IN_IMAGE],
])('their witnesses detect and are faithful on %s', async (_, flags) => {
  const run = await evaluate(folder(), flags, { MUTATION_OUTPUT: tasks, BASELINE: 'witness' });
  expect(run.summary()).toMatchObject({
    complete: true,
    counts: { certs: 4, detected: 4, sound: 4 },
    hardened: { counts: { sound: 4, sound_untested: 0 } },
    metric_A: { edge_depth: { n: 4, mean: expect.closeTo(45.8, 0) } },
  });
});

test('they all hold', async () => {
  expect((await specguard(folder(), ['validate', tasks, '--sandbox', 'local'])).stdout).toContain('4 of 4 tasks hold.');
});

test('Codex reads the code and writes a harness for each, in a container with no Node', async () => {
  const model = await provider((call) => {
    const id = /^Id: (S\d+)$/m.exec(call.history.map(({ text }) => text).join('\n'))[1];
    const code = witnessHarness(group.surviving_specs.find(({ spec }) => spec.spec_id === id));
    const read =
      'grep -n "^def computed_field" pydantic/fields.py; python -c "import pydantic; print(pydantic.__file__)"';
    return commands(read, saving(submission(code, id)))(call);
  });
  const run = await evaluate(folder({ 'config_eval.toml': configFor(model.url) }), IN_IMAGE, {
    MUTATION_OUTPUT: tasks,
  });
  const reads = model.calls.filter(({ results }) => results.length === 1).map(({ results }) => results[0]);
  expect(reads).toEqual(
    Array(4).fill(expect.stringMatching(/def computed_field[\s\S]*\/testbed\/pydantic\/__init__.py/)),
  );
  expect(run.summary()).toMatchObject({
    complete: true,
    counts: { detected: 4, sound: 4 },
    cost: { input_tokens: 12 * 5000, output_tokens: 12 * 200, total_cost_usd: 0.1152 },
    agent_steps: { successful_llm_calls: { min: 3, max: 3 }, steps: { tool_calls: { mean: 2 } } },
  });
});
