import { DogfoodError } from '../core/errors.js';
import { printable, printableLines } from '../core/text/format.js';
import type { ImageRequest } from './request.js';

/** A build prints what it likes, so nothing of it reaches the caller unmasked, or able to steer a terminal. */
export async function masked<T>(
  request: ImageRequest,
  work: (request: ImageRequest) => Promise<T>,
  maskMore = (text: string): string => text,
): Promise<T> {
  const { masker, onProgress } = request;
  const mask = (text: string): string => maskMore(masker.text(text));
  try {
    return await work({
      ...request,
      onProgress: onProgress && ((line) => onProgress(printable(mask(line).replaceAll('\t', '  ')))),
    });
  } catch (error) {
    if (!(error instanceof DogfoodError) || error === request.signal?.reason) throw error;
    const message = printableLines(mask(error.message));
    if (message === error.message) throw error;
    throw new DogfoodError(error.kind, error.code, message, { hint: mask(error.hint) });
  }
}
