import { existsSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { z } from 'zod';
import { readConfigFile } from '../../runner/config-file.js';

/** Timers cannot count further than 24 days. */
export const MAX_SECONDS = 2_000_000;

const count = z.number().int().nonnegative();
const seconds = z.number().positive().max(MAX_SECONDS);
const price = z.number().nonnegative();
const limit = z.union(
  [count.max(MAX_SECONDS), z.literal('').transform(() => 0)],
  'expected a whole number, 0 for none',
);
const variables = z.record(z.string(), z.union([z.string(), z.number(), z.boolean()]).transform(String));

const baselineTableSchema = z
  .strictObject({
    model: z.string(),
    agent_config: z.string(),
    adapter: z.string(),
    tool_version: z.string(),
    price_input_per_mtok: price,
    price_output_per_mtok: price,
    price_cache_read_per_mtok: price,
    price_cache_write_per_mtok: price,
  })
  .partial();

const pipelineTableSchema = z
  .strictObject({
    output_dir: z.string(),
    n_concurrent: count.min(1),
    timeout: limit,
    max_agent_steps: limit,
    harness_form: z.string(),
    stage2_reference_state: z.enum(['gold', 'mutant']),
    egress: z.enum(['api_only', 'open']),
    egress_allow_hosts: z.array(z.string()),
    stages: z.array(z.number().int().min(1).max(5)),
    instance_ids: z.array(z.string()),
    skip_existing: z.boolean(),
    control_arm_k: z.number().int(),
    saved_inputs_replay_timeout_seconds: seconds,
    restore_test_with_reverse_patch: z.boolean(),
    sandbox: z.enum(['docker', 'local']),
    sandbox_memory_mb: count.min(64),
    provider_retries: count.max(100),
    provider_silence_seconds: seconds,
    baseline: z.record(z.string(), baselineTableSchema),
    // SpecGuardBench's configs may hold these. They change nothing here.
    dataset: z.string(),
    split: z.string(),
    proxy_port: z.unknown(),
    gpu_ids: z.unknown(),
    hypothesis_timeout: z.number(),
    hypofuzz_timeout_seconds: z.number(),
    container_isolation: z.string(),
    egress_proxy_image: z.string(),
  })
  .partial();

const configSchema = z.strictObject({
  env_vars: variables.default({}),
  infer_config: z.record(z.string(), variables).default({}),
  eval_pipeline: pipelineTableSchema.default({}),
  // One file may serve construction and FeatureBench too.
  infer: z.unknown().optional(),
  llm: z.unknown().optional(),
  llm_config: z.unknown().optional(),
});

export type Config = z.infer<typeof configSchema> & { file: string | undefined };
export type BaselineTable = z.infer<typeof baselineTableSchema>;

export async function loadConfig(file: string | undefined): Promise<Config> {
  const values = file ? await readConfigFile(file, configSchema, 'config_eval_example.toml') : configSchema.parse({});
  return { ...values, file: file && path.resolve(file) };
}

/** The config in `dir` or the nearest directory above. Many tools use the name config.toml, so it must look like ours. */
export function nearestConfig(dir: string = process.cwd()): string | undefined {
  const [named, generic] = [path.join(dir, 'config_eval.toml'), path.join(dir, 'config.toml')];
  if (existsSync(named)) return named;
  if (existsSync(generic) && /^\[(eval_pipeline|infer_config)/m.test(readFileSync(generic, 'utf8'))) return generic;
  return path.dirname(dir) === dir ? undefined : nearestConfig(path.dirname(dir));
}

/** An agent's variables: its table's, over `[env_vars]`, over the environment's. Empty values do not count. */
export function agentVariables(config: Config, table: string): Record<string, string> {
  const layers = [process.env, config.env_vars, config.infer_config[table] ?? {}];
  return Object.fromEntries(layers.flatMap(Object.entries).filter(([, value]) => value));
}
