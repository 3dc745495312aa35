import { randomBytes } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { FILES } from '../../evidence/store/folder.js';
import { CANARY_PLACE } from '../../record/run/plan.js';
import type { RunContext } from '../open.js';
import { writeInto } from './folders.js';

/** Gives the subject the private file that `[expect] canary` asks for, and keeps its content to look for later. */
export async function writeCanary(run: RunContext): Promise<void> {
  const [, home, state, path] = CANARY_PLACE.exec(run.plan.expect?.canary ?? '') ?? [];
  if (path === undefined) return;
  const content = randomBytes(20).toString('hex');
  writeFileSync(run.folder.path(FILES.canary), content);
  await writeInto(run, home ?? state ?? '', { [path]: `${content}\n` });
}

export function readCanary({ folder }: RunContext): string | undefined {
  return folder.has(FILES.canary) ? folder.read(FILES.canary).toString() : undefined;
}
