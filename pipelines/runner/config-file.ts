import { parse, TomlError } from 'smol-toml';
import type { z } from 'zod';
import { checked, readText } from '../../featurebench/input-files.js';
import { UserError } from '../../featurebench/user-error.js';

/** Reads a TOML config. Errors give the place but never the text there, which may be a key. */
export async function readConfigFile<T>(file: string, schema: z.ZodType<T>, example: string): Promise<T> {
  const text = await readText(file, 'config file');
  try {
    return checked(schema, parse(text), file, `Compare it with ${example}.`);
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    const reason = error.message.split('\n')[0]?.replace('Invalid TOML document: ', '');
    throw new UserError(
      `${file}:${error.line}:${error.column}: not valid TOML (${reason}).`,
      'Correct that line. Text values need straight double quotes.',
    );
  }
}
