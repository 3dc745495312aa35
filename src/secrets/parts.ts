import { SHORTEST_SECRET } from './masker.js';

/** What may stand around a token in a file such as .npmrc, .netrc, pip.conf or settings.xml, from coarse to fine. */
const SEPARATORS = [/[\r\n]/, /=(.*)/, /\s/, /["'<>,;]/, /[:@]/, /[/=&?]/];
/** The keys of such files, which a build's own messages are full of. */
const ORDINARY_WORDS = ['registry', 'username', 'password'];

/** We do not know a file's format, so this finds more than its tokens, such as host names. */
function partsOf(secret: string): string[] {
  const parts = new Set(secret ? [secret] : []);
  for (const separator of SEPARATORS) {
    for (const part of [...parts].flatMap((text) => text.split(separator)).map((text) => text.trim())) {
      if (part.length >= SHORTEST_SECRET && !ORDINARY_WORDS.includes(part)) parts.add(part);
    }
  }
  return [...parts];
}

/** Hides each secret, and every part of it that could be a token, where a text has it as it is. */
export function partMasker(secrets: [name: string, value: string][]): (text: string) => string {
  const parts = secrets.flatMap(([name, value]) => partsOf(value).map((part) => ({ name, part })));
  parts.sort((a, b) => b.part.length - a.part.length);
  return (text) =>
    parts.reduce(
      (rest, { name, part }) => (rest.includes(part) ? rest.split(part).join(`[masked ${name}]`) : rest),
      text,
    );
}
