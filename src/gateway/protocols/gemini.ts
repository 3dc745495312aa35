import type { Figures } from '../../config/script.js';
import { appendText, callMessage, deltasOf, readError, textMessages } from './common.js';
import { countOf, type Fields, fields, items, textOf } from './json.js';
import type {
  Message,
  ParsedReply,
  ParsedRequest,
  Protocol,
  ScriptedReply,
  ServerEvent,
  Tool,
  ToolCall,
} from './types.js';

const STATUSES: Record<number, string> = {
  401: 'UNAUTHENTICATED',
  403: 'PERMISSION_DENIED',
  404: 'NOT_FOUND',
  429: 'RESOURCE_EXHAUSTED',
  503: 'UNAVAILABLE',
  504: 'DEADLINE_EXCEEDED',
};

/** Google takes a request's fields in snake_case too, and a list of one without its brackets. */
function listAt(holder: Fields, name: string, snakeName = name): Fields[] {
  const value = holder[name] ?? holder[snakeName];
  return items(value && [value].flat());
}

/**
 * Ids are optional here, and clients drop them or invent their own.
 * So a call and its result are known by the tool's name and their order in a message.
 */
function idAfter(earlier: { name?: unknown }[], name: unknown): string {
  return `${textOf(name) ?? ''}_${earlier.filter((one) => one.name === name).length}`;
}

function callAfter(earlier: { name?: unknown }[], { name, args }: Fields): ToolCall {
  return { id: idAfter(earlier, name), name: textOf(name) ?? '', args: JSON.stringify(args ?? {}) };
}

function resultsIn(content: Fields): (ParsedRequest['results'][number] & { failed: boolean })[] {
  const all = listAt(content, 'parts').flatMap((part) => listAt(part, 'functionResponse', 'function_response'));
  return all.map(({ id, name, response }, index) => {
    const [only, ...more] = Object.values(fields(response));
    return {
      id: idAfter(all.slice(0, index), name),
      sentId: textOf(id) ?? '',
      output: typeof only === 'string' && more.length === 0 ? only : JSON.stringify(response ?? {}),
      failed: Boolean(fields(response).error),
    };
  });
}

/** A tool that Google runs itself, such as its search, is a key with no declaration. */
function readTools(tool: Fields): Tool[] {
  const declared = listAt(tool, 'functionDeclarations', 'function_declarations');
  const builtIn = Object.keys(tool).filter((name) => !name.startsWith('function'));
  return [...declared, ...builtIn.map((name): Fields => ({ name }))].map((one) => ({
    name: textOf(one.name) ?? '',
    description: textOf(one.description),
    parameters: fields(one.parametersJsonSchema ?? one.parameters_json_schema ?? one.parameters),
  }));
}

/** The model, and whether to stream, are in the path. */
function parseRequest(body: Fields): ParsedRequest {
  return {
    model: undefined,
    stream: false,
    wantsUsage: true,
    tools: listAt(body, 'tools').flatMap(readTools),
    results: listAt(body, 'contents').flatMap(resultsIn),
  };
}

function historyOf(body: Fields): Fields[] {
  const [system] = listAt(body, 'systemInstruction', 'system_instruction');
  return [{ role: 'system', parts: system?.parts }, ...listAt(body, 'contents')];
}

function readItem(content: Fields): Message[] {
  const parts = listAt(content, 'parts');
  if (content.role === 'model') {
    const text = parts.map((part) => (part.thought ? '' : (textOf(part.text) ?? ''))).join('');
    const calls = parts.flatMap((part) => listAt(part, 'functionCall', 'function_call'));
    const messages = calls.map((call, index) => callMessage(callAfter(calls.slice(0, index), call)));
    return [...textMessages('assistant', text), ...messages];
  }
  const prompts = parts
    .filter((part) => !(part.functionResponse ?? part.function_response))
    .map((part) => ({ text: part.text, type: Object.keys(part)[0] }));
  return [
    ...resultsIn(content).map(({ id, output, failed }): Message => ({ role: 'result', id, text: output, failed })),
    ...textMessages(content.role, prompts),
  ];
}

/** Each chunk has the figures so far, and leaves out those that are 0. */
function readUsage(parsed: ParsedReply): void {
  const figure = (name: string): number => countOf(parsed.usage?.[`${name}TokenCount`]) ?? 0;
  const input = figure('prompt') + figure('toolUsePrompt');
  if (input === 0) return;
  const output = Math.max(figure('candidates') + figure('thoughts'), figure('total') - input);
  parsed.tokens = { input, cached: figure('cachedContent'), output: parsed.ending && output };
}

/** A chunk has the shape of a whole reply. */
function readChunk(chunk: Fields, parsed: ParsedReply): void {
  const { texts, reasoning, calls } = parsed;
  parsed.model = textOf(chunk.modelVersion) ?? parsed.model;
  for (const { index = 0, content, finishReason, groundingMetadata } of items(chunk.candidates)) {
    for (const { text, thought, functionCall } of items(fields(content).parts)) {
      appendText(thought ? reasoning : texts, index, text);
      if (fields(functionCall).name) calls.set(calls.size, callAfter([...calls.values()], fields(functionCall)));
    }
    if (items(fields(groundingMetadata).groundingChunks).some(({ web }) => web)) parsed.searched = true;
    if (finishReason) parsed.ending ??= 'ok';
  }
  if (fields(chunk.promptFeedback).blockReason) parsed.ending ??= 'ok';
  readError(chunk.error, parsed);
  parsed.usage = { ...parsed.usage, ...fields(chunk.usageMetadata) };
  readUsage(parsed);
}

function writeUsage({ input, cached, output }: Figures): Fields {
  return {
    promptTokenCount: input,
    cachedContentTokenCount: cached,
    candidatesTokenCount: output,
    totalTokenCount: input + output,
  };
}

function writeChunk({ id, model }: ScriptedReply, parts: Fields[], finishReason?: string): Fields {
  const candidate = { index: 0, content: { role: 'model', parts }, finishReason };
  return { candidates: [candidate], modelVersion: model, responseId: id };
}

function writeWhole(answer: ScriptedReply): Fields {
  const { text, calls, usage } = answer;
  const parts = [
    ...(text || calls.length === 0 ? [{ text }] : []),
    ...calls.map(({ id, name, args }) => ({ functionCall: { id, name, args: JSON.parse(args) } })),
  ];
  return { ...writeChunk(answer, parts, 'STOP'), usageMetadata: usage && writeUsage(usage) };
}

function* writeEvents(answer: ScriptedReply): Iterable<ServerEvent> {
  for (const text of deltasOf(answer.text)) yield { data: writeChunk(answer, [{ text }]) };
  yield { data: writeWhole({ ...answer, text: '' }) };
}

function writeError(code: number, message: string): Fields {
  return { error: { code, message, status: STATUSES[code] ?? (code < 500 ? 'INVALID_ARGUMENT' : 'INTERNAL') } };
}

/** Gemini's `generateContent`, on Google's own API and on Vertex AI. */
export const gemini: Protocol = {
  parseRequest,
  historyOf,
  readItem,
  readWhole: readChunk,
  readEvent: readChunk,
  writeWhole,
  writeEvents,
  writeError,
  writeCount: (totalTokens) => ({ totalTokens }),
};
