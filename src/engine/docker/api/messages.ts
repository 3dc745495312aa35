import { LineSplitter } from '../../../core/text/lines.js';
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
  const splitter = new LineSplitter();
  const parse = (lines: string[]): Message[] => lines.filter((line) => line.trim()).map((line) => JSON.parse(line));
  try {
    for await (const chunk of reply) yield* parse(splitter.push(chunk as Buffer));
    yield* parse(splitter.end());
  } catch (error) {
    signal?.throwIfAborted();
    throw client.explain(error);
  }
}
