const controlCharacter = /[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/u;

/** Quotes one word for a POSIX shell. */
export function quote(word: string): string {
  if (/^[\w@%+:,./-][\w@%+=:,./-]*$/.test(word)) return word;
  if (!controlCharacter.test(word)) return `'${word.replaceAll("'", "'\\''")}'`;
  // A terminal interprets a pasted control character even inside quotes, so it is written as an escape.
  const toOctalEscapes = (text: string) =>
    [...new TextEncoder().encode(text)].map((byte) => `\\${byte.toString(8).padStart(3, "0")}`).join("");
  return `$'${[...word].map((c) => (controlCharacter.test(c) || c === "'" || c === "\\" ? toOctalEscapes(c) : c)).join("")}'`;
}

/** Returns a `patchbay` command line that runs in `directory`, against which relative paths in `words` resolve. */
export const buildCommandLine = (directory: string, words: string[]): string =>
  `(cd ${quote(directory)} && ${["patchbay", ...words].map(quote).join(" ")})`;

/** Returns the arguments of `patchbay call` that name the tool and pass `args`. */
export function buildCallArguments(server: string, tool: string, args: unknown): string[] {
  const json = JSON.stringify(args ?? {});
  const name = `${server}.${tool}`;
  const options = json === "{}" ? [] : ["--args", json];
  return name.startsWith("-") ? [...options, "--", name] : [name, ...options];
}
