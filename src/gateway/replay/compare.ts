import { isDeepStrictEqual } from 'node:util';
import { saysTheSame } from '../../core/text/volatile.js';
import type { RequestPart } from '../../record/model/replay.js';
import type { Fields } from '../protocols/json.js';
import { type Route, routeOf } from '../protocols/supported.js';
import type { Message, ParsedRequest, Tool } from '../protocols/types.js';
import type { RecordedRequest } from '../recording/reader.js';

/** A request in the terms that all protocols share. */
export interface Outline
  extends Route,
    Pick<RecordedRequest, 'method' | 'path' | 'body'>,
    Pick<ParsedRequest, 'stream' | 'follows'> {
  system: string;
  tools: Tool[];
  /** All but those of the system prompt. */
  messages: Message[];
}

export interface RequestDifference {
  part: RequestPart;
  /** Which tool, parameter or message. */
  name?: string | undefined;
  /** The two texts, for a diff. */
  a: string;
  b: string;
}

const PART_NAMES: Record<RequestPart, string> = {
  system_prompt: 'the system prompt',
  tools: 'the tools',
  parameters: 'the parameters',
  tool_result: "a tool's result",
  history: 'the history',
};
const LONGEST_NAME = 60;
const ID_KEY = /(?<!model)(^id|[_-]id|Id)$/;

export function describePart({ part, name }: RequestDifference): string {
  return PART_NAMES[part] + (name ? ` (${name.slice(0, LONGEST_NAME)})` : '');
}

export function outlineOf({ method, path, body }: Pick<Outline, 'method' | 'path' | 'body'>): Outline {
  const route = routeOf(method, path);
  const { protocol } = route;
  const { tools, stream, follows } = { ...protocol.parseRequest(body), ...route.inPath };
  const all = protocol.historyOf(body).flatMap((item) => protocol.readItem(item));
  const system = all.flatMap(({ role, text }) => (role === 'system' ? text : [])).join('\n');
  const messages = all.filter(({ role }) => role !== 'system');
  return { ...route, method, path, body, stream, follows, system, tools, messages };
}

/** A line for each value, whatever the order of the keys. Ids are left out. */
function flatten(value: unknown, path: string): string[] {
  if (value === undefined) return [];
  if (value === null || typeof value !== 'object') return [`${path}: ${value}`];
  const keys = Array.isArray(value) ? Object.keys(value) : Object.keys(value).sort();
  return keys.flatMap((key) => {
    const inner = (value as Fields)[key];
    return typeof inner === 'string' && ID_KEY.test(key) ? [] : flatten(inner, `${path}.${key}`);
  });
}

/** The first name under which two tables differ. */
function compareTables(part: RequestPart, a: Fields, b: Fields): RequestDifference | undefined {
  for (const name of new Set([...Object.keys(a), ...Object.keys(b)])) {
    if (ID_KEY.test(name) && part === 'parameters') continue;
    if (isDeepStrictEqual(a[name], b[name])) continue;
    const [left = '', right = ''] = [a, b].map((table) => flatten(table[name], name).join('\n'));
    if (!saysTheSame(left, right)) return { part, name, a: left, b: right };
  }
  return undefined;
}

function toolsOf({ tools }: Outline): Fields {
  return Object.fromEntries(tools.map(({ name, ...rest }) => [name, { offered: true, ...rest }]));
}

/** The protocol itself says what a field holds, when it is given that field alone. */
function partHeldBy({ protocol }: Route, field: Fields): RequestPart {
  for (const item of protocol.historyOf(field)) {
    const [message] = protocol.readItem(item);
    if (message) return 'history';
  }
  return protocol.parseRequest(field).tools.length > 0 ? 'tools' : 'parameters';
}

/** The fields of one part, with each item of a list as an entry of its own. */
function fieldsOf(request: Outline, part: RequestPart): Fields {
  const held = Object.entries(request.body).filter(([name, value]) => partHeldBy(request, { [name]: value }) === part);
  if (part === 'parameters') return { ...Object.fromEntries(held), 'URL path': request.path };
  return Object.fromEntries(
    held.flatMap(([name, value]) =>
      Array.isArray(value) ? value.map((item, index) => [`${name}.${index}`, item]) : [[name, value]],
    ),
  );
}

/** Each message under a heading. A call's id is generated, so its number stands for it. */
function headed({ messages }: Outline): { heading: string; text: string; tool?: string | undefined }[] {
  const calls = new Map<string, { number: number; name: string }>();
  let made = 0;
  return messages.map((message) => {
    const { role, text } = message;
    if (role === 'call') calls.set(message.id, { number: ++made, name: message.name });
    if (role === 'call') return { heading: `call ${made}, of ${message.name}`, text };
    if (role !== 'result') return { heading: role, text };
    const call = calls.get(message.id);
    const heading = `${message.failed ? 'failure' : 'result'} of ${call ? `call ${call.number}` : 'an earlier call'}`;
    return { heading, text, tool: call?.name ?? '' };
  });
}

function compareMessages(a: Outline, b: Outline): RequestDifference | undefined {
  const [left, right] = [headed(a), headed(b)];
  for (let index = 0; index < Math.max(left.length, right.length); index++) {
    const [one, other] = [left[index], right[index]];
    if (one && other && one.heading === other.heading && saysTheSame(one.text, other.text)) continue;
    const [ofA = '', ofB = ''] = [one, other].map((entry) => (entry ? `[${entry.heading}]\n${entry.text}` : ''));
    // Where messages were dropped or added, two results that stand in one place answer different calls.
    return one?.tool !== undefined && other?.tool !== undefined && left.length === right.length
      ? { part: 'tool_result', name: other.tool, a: ofA, b: ofB }
      : { part: 'history', name: `message ${index + 1}`, a: ofA, b: ofB };
  }
  return undefined;
}

/** The first real difference in what two requests set up for the model: all but their history. */
export function compareSetups(a: Outline, b: Outline): RequestDifference | undefined {
  if (!saysTheSame(a.system, b.system)) return { part: 'system_prompt', a: a.system, b: b.system };
  return (
    compareTables('tools', toolsOf(a), toolsOf(b)) ??
    compareTables('tools', fieldsOf(a, 'tools'), fieldsOf(b, 'tools')) ??
    compareTables('parameters', fieldsOf(a, 'parameters'), fieldsOf(b, 'parameters'))
  );
}

/** The first real difference between two requests. The last step finds what is no text, such as images and cache marks. */
export function compareRequests(a: Outline, b: Outline): RequestDifference | undefined {
  return (
    compareSetups(a, b) ??
    compareMessages(a, b) ??
    compareTables('history', fieldsOf(a, 'history'), fieldsOf(b, 'history'))
  );
}
