import { mkdirSync, mkdtempSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { inject } from 'vitest';

/** A new directory with these files in it. */
export function folder(files = {}) {
  return writeFiles(mkdtempSync(path.join(inject('scratch'), 'dir-')), files);
}

export function writeFiles(dir, files) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(path.dirname(path.join(dir, name)), { recursive: true });
    writeFileSync(path.join(dir, name), content);
  }
  return dir;
}

export const file = (name, content) => path.join(folder({ [name]: content }), name);
export const read = (...parts) => readFileSync(path.join(...parts), 'utf8');
export const readJson = (...parts) => JSON.parse(read(...parts));
export const jsonl = (records) => records.map((record) => `${JSON.stringify(record)}\n`).join('');
export const readJsonl = (...parts) =>
  read(...parts)
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));

/** Every file under a directory, by relative path, with its text. */
export function tree(dir) {
  const files = readdirSync(dir, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const paths = files.map((entry) => path.join(entry.parentPath, entry.name)).sort();
  return Object.fromEntries(paths.map((name) => [path.relative(dir, name), read(name)]));
}
