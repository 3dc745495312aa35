import { readFileSync, readlinkSync } from 'node:fs';
import { hostname } from 'node:os';
import { sha256 } from '../digest.js';
import { errnoOf } from '../errors.js';

// An owner is `<machine>.<boot>.<pid>.<start time>`: enough to tell a dead launcher from a reused pid,
// and to know when we cannot tell, because the pid belongs to another machine or pid namespace.

function orBlank(read: () => string): string {
  try {
    return read();
  } catch {
    return '';
  }
}

/** Undefined for a zombie, and blank where there is no /proc. */
function startTimeOf(pid: number): string | undefined {
  const fields = orBlank(() => readFileSync(`/proc/${pid}/stat`, 'utf8'))
    .replace(/^.*\) /s, '')
    .split(' ');
  return fields[0] === 'Z' ? undefined : (fields[19] ?? '');
}

export function currentOwner(): string {
  const machine = sha256(hostname() + orBlank(() => readlinkSync('/proc/self/ns/pid'))).slice(0, 12);
  const boot = orBlank(() => readFileSync('/proc/sys/kernel/random/boot_id', 'utf8')).slice(0, 8);
  return [machine, boot, process.pid, startTimeOf(process.pid)].join('.');
}

export type OwnerState = 'alive' | 'dead' | 'elsewhere';

export function ownerState(owner: string): OwnerState {
  const [machine, boot, pid, started] = owner.split('.');
  const [ourMachine, ourBoot] = currentOwner().split('.');
  if (machine !== ourMachine || !/^[1-9]\d*$/.test(pid ?? '')) return 'elsewhere';
  if (boot !== ourBoot) return 'dead';
  try {
    process.kill(Number(pid), 0);
  } catch (error) {
    if (errnoOf(error) !== 'EPERM') return 'dead';
  }
  const now = startTimeOf(Number(pid));
  return now === started || now === '' ? 'alive' : 'dead';
}
