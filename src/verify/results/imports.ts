import { listSome } from '../../core/text/format.js';
import type { Note } from '../../record/common.js';
import type { Tree } from '../../tree/tree.js';
import { isForeign, isTestFile } from '../restore/paths.js';
import type { Results } from './results.js';

const TOP_LEVEL_MODULE = /^(?:(?:.*\/)?src\/|lib\/|python\/)?(\w+)(?:\.py|\/__init__\.py)$/;

/** Warns where the tests took one of the fixture's Python modules from outside the workspace, and so missed the work. */
export function importsFromElsewhere({ outsideModules }: Results, fixture: Tree): Note[] {
  if (outsideModules.size === 0) return [];
  const found = [...fixture.keys()].flatMap((path) => {
    const [, name = ''] = TOP_LEVEL_MODULE.exec(path) ?? [];
    const origin = outsideModules.get(name);
    return origin && !isForeign(path) && !isTestFile(path) ? [`${name} from ${origin}, not from ${path}`] : [];
  });
  if (found.length === 0) return [];
  const hint = "Remove that copy from the image, or put the workspace's first with PYTHONPATH in the verify command.";
  return [{ code: 'imported_elsewhere', message: `the tests imported ${listSome(found)}`, hint }];
}
