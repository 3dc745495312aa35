import type { Entry } from '../../tree/tree.js';

// What programs write when somebody only looks at a folder. It is no edit, so it breaks no seal.

const VIEWER_FILE =
  /(^|\/)(\.DS_Store|\._[^/]+|Thumbs\.db|desktop\.ini|\.directory|\.[^/]+\.sw[a-p]|\.git\/FETCH_HEAD)$/;

/** Whether a file manager or an editor would add this file. */
export function isViewerFile(path: string, entry: Entry | undefined): boolean {
  return entry?.type === 'file' && VIEWER_FILE.test(path);
}
