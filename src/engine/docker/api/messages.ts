import { StringDecoder } from 'node:string_decoder';
import type { Client } from './client.js';

/** One line of the engine's reply to a build, a pull or an import. A failure comes as a message too. */
export interface Message {
  id?: string;
  status?: string;
  stream?: string;
  aux?: unknown;
  error?: string;
  errorDetail?: { message?: string };
  progressDetail?: { current?: number };
}

export function failureIn({ error, errorDetail }: Message): string | undefined {
  return errorDetail?.message ?? error;
}

/** The messages of a reply, one by one. dockerode's `followProgress` would hold them all in memory. */
export async function* messagesOf(
  client: Client,
  reply: NodeJS.ReadableStream,
  signal?: AbortSignal,
): AsyncGenerator<Message> {
  const decoder = new StringDecoder();
  let rest = '';
  try {
    for await (const chunk of reply) {
      const lines = (rest + decoder.write(chunk)).split('\n');
      rest = lines.pop() ?? '';
      for (const line of lines) if (line.trim()) yield JSON.parse(line);
    }
    if (rest.trim()) yield JSON.parse(rest);
  } catch (error) {
    signal?.throwIfAborted();
    throw client.explain(error);
  }
}
