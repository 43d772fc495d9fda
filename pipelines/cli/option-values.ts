import { InvalidArgumentError, type Option } from 'commander';

export function wholeNumber(min: number, max: number): (text: string) => number {
  return (text) => {
    const value = /^\d+$/.test(text.trim()) ? Number(text) : Number.NaN;
    if (value >= min && value <= max) return value;
    throw new InvalidArgumentError(`Give a whole number from ${min} to ${max}.`);
  };
}

export function dollars(text: string): number {
  if (/^\$?(\d+\.?\d*|\.\d+)$/.test(text)) return Number(text.replace('$', ''));
  throw new InvalidArgumentError('Give an amount such as 25 or 0.50, or 0 for no cap.');
}

/** For an option that takes several values, with spaces or commas between them. */
export function listOf<T>(parse: (text: string) => T): (text: string, earlier: T[] | undefined) => T[] {
  return (text, earlier = []) => [
    ...earlier,
    ...text
      .split(/[\s,]+/)
      .filter(Boolean)
      .map(parse),
  ];
}

/** Restricts an option to a few words, in any letter case. */
export function oneOf(option: Option, words: string[]): Option {
  return option.choices(words).argParser((text) => {
    const word = text.trim().toLowerCase();
    if (words.includes(word)) return word;
    throw new InvalidArgumentError(`Choose one of: ${words.join(', ')}.`);
  });
}

/** Lets a variable stand for an option. One that is set but empty counts as not set, as in a shell script. */
export function orVariable(option: Option, name: string): Option {
  if (process.env[name] === '') delete process.env[name];
  return option.env(name);
}
