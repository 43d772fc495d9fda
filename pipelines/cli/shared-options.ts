import { Option } from 'commander';
import { listOf, oneOf, orVariable, wholeNumber } from './option-values.js';

const OPTIONS = {
  specSubset: () =>
    orVariable(new Option('--spec-subset <file>', 'only the tasks listed, as "instance spec" lines'), 'SPEC_SUBSET'),
  instanceIds: () => new Option('--instance-ids <ids...>', 'only these instances').argParser(listOf(String)),
  instances: () => new Option('--instances <file>', 'instance list (default: instances.jsonl beside the task file)'),
  nConcurrent: () =>
    orVariable(new Option('--n-concurrent <n>', 'sandboxes at once (default: 12)'), 'N_CONCURRENT').argParser(
      wholeNumber(1, 10_000),
    ),
  allowUnisolated: () =>
    new Option('--allow-unisolated', 'with neither Docker nor bubblewrap, run code as plain processes'),
  model: () => orVariable(new Option('--model <name>', "model (default: the baseline's)"), 'MODEL'),
  configPath: () =>
    orVariable(
      new Option('--config-path <file>', 'config file (default: the nearest config_eval.toml)'),
      'CONFIG_PATH',
    ),
  sandbox: () =>
    oneOf(new Option('--sandbox <kind>', 'where code runs (default: docker if an engine answers)'), [
      'docker',
      'local',
    ]),
  image: () => new Option('--image <name>', "replaces every instance's image"),
  python: () => new Option('--python <path>', "replaces every instance's interpreter"),
  outputDir: () => new Option('--output-dir <dir>', 'results go to <dir>/runs/ (default: eval_output)'),
};

/** An option that means the same in every command that has it. */
export function sharedOption(name: keyof typeof OPTIONS): Option {
  return OPTIONS[name]();
}
