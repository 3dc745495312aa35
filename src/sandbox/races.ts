// What a subject has left running goes on writing while we read or remove its files. It cannot be stopped for that,
// since the tests may need it, so a step that it has disturbed is tried again.
import { errnoOf } from '../core/errors.js';

const TRIES = 20;

/** Defines the shell function `remove`. A plain `rm -rf` fails if a file appears in a folder that it has just emptied. */
export const DEFINE_REMOVE = `remove() {
  tries=1
  while [ $tries -lt ${TRIES} ] && ! rm -rf -- "$@" 2>/dev/null; do tries=$((tries + 1)); done
  [ $tries -lt ${TRIES} ] || rm -rf -- "$@"
}`;

/** An archive breaks off at a file that shrinks while it is packed. `read` must start afresh each time. */
export async function readWhole<T>(read: () => Promise<T>): Promise<T> {
  for (let tries = 1; ; tries++) {
    try {
      return await read();
    } catch (error) {
      if (errnoOf(error) !== 'bad_archive' || tries === TRIES) throw error;
    }
  }
}
