import type { Fields } from '../protocols/json.js';
import { valuesAt } from './keys.js';

// These lists hold what is known to be harmless, so that a tool which a provider adds later is withheld.

/** The subject runs these itself. Anthropic's types end in a date. */
const RUN_BY_SUBJECT =
  'function|custom|namespace|shell|local_shell|apply_patch|bash|text_editor|memory|wait|' +
  'computer(_use|_use_preview|_toolset)?|browser_toolset';
/** The provider runs these, but on nothing except the request itself. */
const CLOSED = 'tool_search(_tool_(bm25|regex))?|programmatic_tool_calling|advisor';
const HARMLESS_TYPE = new RegExp(`^(${RUN_BY_SUBJECT}|${CLOSED})(_\\d{8})?$`);

/** In Gemini's protocol and in Bedrock's Converse a tool has no type, and each of its keys is a tool. */
export const HARMLESS_KEY: RegExp = /^(functiondeclarations|computeruse|toolspec|cachepoint)$/;

/** Whether it says what it is by a type or a name, and not by its keys. */
export function isTyped(tool: Fields): boolean {
  return ['type', 'name', 'function'].some((name) => valuesAt(tool, name).length > 0);
}

/** The type of a tool that may reach beyond the sandbox and the request. */
export function outwardType(tool: Fields): string | undefined {
  const types = valuesAt(tool, 'type').filter((type) => type !== null);
  const unknown = types.find((type) => typeof type !== 'string' || !HARMLESS_TYPE.test(type));
  if (unknown !== undefined) return typeof unknown === 'string' ? unknown : JSON.stringify(unknown);
  // OpenAI's shell runs in a container of the provider's, unless its environment is local.
  const places = valuesAt(tool, 'environment').flatMap((environment) => valuesAt(environment, 'type'));
  return places.some((place) => place !== 'local') ? 'hosted shell' : undefined;
}
