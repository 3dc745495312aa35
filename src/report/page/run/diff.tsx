import { formatSize } from '../../../core/text/units.js';
import type { FileChange } from '../../read/changes.js';
import { useTarget } from '../keys.js';
import { Fold, type View } from '../parts.js';

const HUNK = /^@@ -(\d+)(?:,\d+)? \+(\d+)/;

interface Line {
  Tag: 'ins' | 'del' | 'span' | 'i';
  /** In the new file, or for a deleted line in the old. */
  number?: number;
  text: string;
}

function linesOf(hunks: string): Line[] {
  let [before, after] = [0, 0];
  const lineOf = (line: string): Line => {
    const text = line.slice(1);
    if (line.startsWith('+')) return { Tag: 'ins', number: after++, text };
    if (line.startsWith('-')) return { Tag: 'del', number: before++, text };
    if (line.startsWith(' ')) {
      before++;
      return { Tag: 'span', number: after++, text };
    }
    [before = 0, after = 0] = HUNK.exec(line)?.slice(1).map(Number) ?? [before, after];
    return { Tag: 'i', text: line };
  };
  return hunks.split('\n').filter(Boolean).map(lineOf);
}

export function FileName({ file: { path, status, added, removed, binary } }: { file: FileChange }): View {
  return (
    <span class="file-name">
      <code>{path}</code>
      <small>{[status !== 'modified' && status, binary && 'binary'].filter(Boolean).join(', ')}</small>
      {added > 0 && <b class="better">+{added}</b>}
      {removed > 0 && <b class="worse">−{removed}</b>}
    </span>
  );
}

function Hunks({ file: { hunks, cut }, command }: { file: FileChange; command: string }): View {
  if (hunks === '' && !cut) return <p class="quiet left-out">There are no lines to show.</p>;
  return (
    <>
      <pre class="diff">
        {linesOf(hunks).map(({ Tag, number, text }, index) => (
          <Tag key={index} data-n={number}>
            {text}
          </Tag>
        ))}
      </pre>
      {cut && (
        <p class="quiet left-out">
          What follows the first {formatSize(hunks.length)} is left out of this report. See <code>{command}</code>.
        </p>
      )}
    </>
  );
}

interface FileDiffProps {
  file: FileChange;
  open: boolean;
  /** The address names this file. */
  named: boolean;
  /** The command that prints all of it. */
  command: string;
}

export function FileDiff({ file, open, named, command }: FileDiffProps): View {
  return (
    <div class="file" ref={useTarget<HTMLDivElement>(named)} tabIndex={-1}>
      <Fold key={named} title={<FileName file={file} />} open={open || named}>
        <Hunks file={file} command={command} />
      </Fold>
    </div>
  );
}
