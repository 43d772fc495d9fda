import { appendFileSync, existsSync, mkdirSync, readFileSync, truncateSync } from 'node:fs';
import path from 'node:path';
import type { z } from 'zod';
import { readRecords } from './input-files.js';

/** Adds one record to a JSON Lines file. It is on disk when this returns, so a killed process loses none. */
export function appendRecord(file: string, record: unknown): void {
  mkdirSync(path.dirname(file), { recursive: true });
  appendFileSync(file, `${JSON.stringify(record)}\n`);
}

/** Reads such a file, first cutting off the half record that a full disk or a kill may have left at its end. */
export async function recoverRecords<T>(file: string, what: string, schema: z.ZodType<T>): Promise<T[]> {
  if (!existsSync(file)) return [];
  const bytes = readFileSync(file);
  const whole = bytes.lastIndexOf('\n') + 1;
  if (whole < bytes.length) truncateSync(file, whole);
  const records: T[] = [];
  for await (const { record } of readRecords(file, what, schema)) records.push(record);
  return records;
}
