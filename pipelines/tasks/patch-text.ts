const C_ESCAPES: Record<string, string> = { a: '\x07', b: '\b', f: '\f', n: '\n', r: '\r', t: '\t', v: '\v' };

// The published gold patches are masks with their signs flipped, so "+++" comes before "---" there.
const FILE_HEADER = /^(?:--- (.+)\r?\n\+\+\+ (.+)|\+\+\+ (.+)\r?\n--- (.+))\r?\n(?=@@ -\d)/gm;

export interface FileDiff {
  /** Null for a file that the patch creates. */
  before: string | null;
  /** Null for a file that it deletes. */
  after: string | null;
  /** Its hunks, and any header lines of the next file. */
  body: string;
}

export function fileDiffs(patch: string): FileDiff[] {
  const headers = [...patch.matchAll(FILE_HEADER)];
  return headers.map((header, index) => ({
    before: pathOf(header[1] ?? header[4] ?? ''),
    after: pathOf(header[2] ?? header[3] ?? ''),
    body: patch.slice(header.index + header[0].length, headers[index + 1]?.index),
  }));
}

/** Every path that a patch reads or writes, relative to the repository. */
export function patchedFiles(patch: string): string[] {
  const edited = fileDiffs(patch).flatMap(({ before, after }) => [before, after]);
  // A file that is only renamed, emptied out of existence or given another mode has no hunk.
  const renamed = [...patch.matchAll(/^(?:rename|copy) (?:from|to) (.+)$/gm)].map((match) => unquote(match[1] ?? ''));
  const named = [...patch.matchAll(/^diff --git a\/(.+) b\/\1$/gm)].map((match) => match[1]);
  return [...new Set([...edited, ...renamed, ...named].filter((file): file is string => Boolean(file)))];
}

function pathOf(field: string): string | null {
  const name = unquote(field.split('\t')[0] ?? '');
  return name === '/dev/null' ? null : name.replace(/^[^/]*\//, '');
}

/** Git writes a path with unusual characters as a C string of its UTF-8 bytes. */
function unquote(name: string): string {
  if (!name.startsWith('"')) return name;
  const bytes = Buffer.from(name.slice(1, -1))
    .toString('latin1')
    .replace(/\\([0-7]{3}|.)/g, (_, code: string) =>
      code.length === 3 ? String.fromCharCode(Number.parseInt(code, 8)) : (C_ESCAPES[code] ?? code),
    );
  return Buffer.from(bytes, 'latin1').toString();
}
