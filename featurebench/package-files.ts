import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import Mustache from 'mustache';

const root = path.dirname(createRequire(import.meta.url).resolve('specguard/package.json'));
const texts = new Map<string, string>();

/** The absolute path of a file that ships with specguard, in a checkout or installed. */
export function packagePath(relative: string): string {
  return path.join(root, relative);
}

export function packageText(relative: string): string {
  const text = texts.get(relative) ?? readFileSync(packagePath(relative), 'utf8');
  texts.set(relative, text);
  return text;
}

/** Fills a text template. Values go in as they are, and are never read as template syntax. */
export function renderTemplate(relative: string, values: object): string {
  return Mustache.render(packageText(relative), values, {}, { escape: String });
}

export function packageVersion(): string {
  return JSON.parse(packageText('package.json')).version;
}
