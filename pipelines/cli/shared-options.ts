import { Option } from 'commander';
import { oneOf, orVariable } from './option-values.js';

const OPTIONS = {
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
