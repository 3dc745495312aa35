import type { Figures } from '../../config/script.js';
import { deltasOf, openAiError, unixTime } from './common.js';
import { contentText, countOf, type Fields, fields, items, textOf } from './json.js';
import type { ParsedReply, ParsedRequest, Protocol, ScriptedReply, ServerEvent } from './types.js';

function parseRequest(body: Fields): ParsedRequest {
  return {
    model: textOf(body.model),
    stream: body.stream === true,
    wantsUsage: body.stream !== true || fields(body.stream_options).include_usage === true,
    tools: items(body.tools)
      .map((tool) => fields(tool.function ?? tool.custom))
      .map(({ name, parameters }) => ({ name: textOf(name) ?? '', parameters: fields(parameters) })),
    results: items(body.messages)
      .filter(({ role }) => role === 'tool')
      .map(({ tool_call_id, content }) => ({ id: textOf(tool_call_id) ?? '', output: contentText(content) })),
  };
}

function readCall(part: Fields, place: string, { calls }: ParsedReply): void {
  const { name, arguments: args, input } = fields(part.function ?? part.custom);
  const call = calls.get(place) ?? { id: '', name: '', args: '' };
  call.id ||= textOf(part.id) ?? '';
  call.name ||= textOf(name) ?? '';
  call.args += textOf(args ?? input) ?? '';
  calls.set(place, call);
}

/** A chunk and a whole reply differ only in `delta` against `message`. */
function readPart(body: Fields, parsed: ParsedReply): void {
  parsed.model = textOf(body.model) || parsed.model;
  for (const choice of items(body.choices)) {
    for (const [index, part] of items(fields(choice.delta ?? choice.message).tool_calls).entries()) {
      readCall(part, `${countOf(choice.index)} ${countOf(part.index) ?? textOf(part.id) ?? index}`, parsed);
    }
    if (choice.finish_reason) parsed.ending ??= 'ok';
  }
  if (body.error) parsed.ending = 'error';
  if (!body.usage) return;
  const usage = fields(body.usage);
  parsed.tokens = {
    input: countOf(usage.prompt_tokens),
    cached: countOf(fields(usage.prompt_tokens_details).cached_tokens ?? usage.prompt_cache_hit_tokens),
    output: countOf(usage.completion_tokens),
  };
}

function writeUsage({ input, cached, output }: Figures): Fields {
  return {
    prompt_tokens: input,
    completion_tokens: output,
    total_tokens: input + output,
    prompt_tokens_details: { cached_tokens: cached },
  };
}

function envelope({ id, model }: ScriptedReply, object: string): Fields {
  return { id: `chatcmpl-${id}`, object, created: unixTime(), model };
}

function finishReason({ calls }: ScriptedReply): string {
  return calls.length > 0 ? 'tool_calls' : 'stop';
}

function writeWhole(answer: ScriptedReply): Fields {
  const calls = answer.calls.map(({ id, name, args }) => ({
    id,
    type: 'function',
    function: { name, arguments: args },
  }));
  const said = calls.length > 0 ? { content: answer.text || null, tool_calls: calls } : { content: answer.text };
  const message = { role: 'assistant', refusal: null, ...said };
  return {
    ...envelope(answer, 'chat.completion'),
    choices: [{ index: 0, message, logprobs: null, finish_reason: finishReason(answer) }],
    usage: answer.usage && writeUsage(answer.usage),
  };
}

function* writeEvents(answer: ScriptedReply): Iterable<ServerEvent> {
  const head = envelope(answer, 'chat.completion.chunk');
  const chunk = (delta: Fields, finish_reason: string | null = null): ServerEvent => ({
    data: { ...head, choices: [{ index: 0, delta, finish_reason }] },
  });
  yield chunk({ role: 'assistant', content: '' });
  for (const content of deltasOf(answer.text)) yield chunk({ content });
  for (const [index, { id, name, args }] of answer.calls.entries()) {
    yield chunk({ tool_calls: [{ index, id, type: 'function', function: { name, arguments: '' } }] });
    for (const delta of deltasOf(args)) yield chunk({ tool_calls: [{ index, function: { arguments: delta } }] });
  }
  yield chunk({}, finishReason(answer));
  if (answer.usage) yield { data: { ...head, choices: [], usage: writeUsage(answer.usage) } };
  yield { data: '[DONE]' };
}

/** OpenAI Chat Completions. */
export const chat: Protocol = {
  parseRequest,
  readWhole: readPart,
  readEvent: readPart,
  writeWhole,
  writeEvents,
  writeError: openAiError,
};
