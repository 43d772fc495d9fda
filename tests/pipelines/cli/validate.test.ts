import { describe, expect, test } from 'vitest';
import { specguard } from '../../support/cli.js';
import { DOCKER, LOCAL } from '../../support/engines.js';
import { project, taskRecords } from '../../support/task-set.js';

const validate = (tasks, flags = LOCAL.flags) =>
  specguard(project({ tasks }), ['validate', 'data/full_set.jsonl', ...flags]);

for (const kind of [LOCAL, DOCKER]) {
  test.skipIf(kind.absent)(
    `tasks that hold are listed with what the witness sees on each alternative: ${kind.name}`,
    async () => {
      const tasks = taskRecords();
      tasks.push({ ...tasks[0], spec: { ...tasks[0].spec, spec_id: 'S3' }, metadata: tasks[1].metadata });
      const { exitCode, stdout } = await validate(tasks, kind.flags);
      expect(stdout).toMatch(
        /ok +calc S1\n +alternative S2: the witness sees gold's output\n +alternative S3: the witness sees 10\n/,
      );
      expect([exitCode, stdout.split('\n').at(-1)]).toEqual([0, '3 of 3 tasks hold.']);
    },
  );
}

describe('a task does not hold if', () => {
  const unsteady = 'import os\ndef observe_case(case):\n    return os.urandom(8).hex()';

  test.each([
    [
      'its gold output is another',
      { actual_gold_output: '6' },
      'On gold: the witness sees 5, where the task records 6',
    ],
    [
      'its violating output is another',
      { actual_mutant_output: '6' },
      'On the violating implementation: the witness sees 10',
    ],
    ['the two are the same', { actual_mutant_output: '5' }, 'are the same'],
    ['its witness is not steady', { witness_observer: unsteady }, 'On gold: the witness sees "'],
    ['its witness crashes', { witness_observer: 'import absent' }, "No module named 'absent'"],
    ['it has no witness', { witness_observer: '' }, 'the task has no witness'],
  ])('%s', async (_, proof, reason) => {
    const tasks = taskRecords();
    Object.assign(tasks[0].proof, proof);
    const { exitCode, stdout } = await validate(tasks);
    expect([exitCode, stdout]).toEqual([1, expect.stringContaining(reason)]);
    expect(stdout).toMatch(/1 of 2 tasks hold.\nThese do not:\n {2}calc S1$/);
  });

  test.each([
    ['mutant_patch', 'Its alternative S1 cannot be built'],
    ['mask_patch', 'FAIL  calc S2'],
  ])('its %s does not apply', async (field, effect) => {
    const tasks = taskRecords().map((task) => ({
      ...task,
      [field]: task[field].replace('-        return high', '-        other'),
    }));
    const { exitCode, stdout } = await validate(tasks);
    expect([exitCode, stdout]).toEqual([
      1,
      expect.stringMatching(new RegExp(`The ${field}.* does not apply[\\s\\S]*${effect}[\\s\\S]*0 of 2`)),
    ]);
  });
});
