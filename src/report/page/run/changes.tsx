import { useState } from 'preact/hooks';
import { plural } from '../../../core/text/format.js';
import { sum } from '../../../stats/basics.js';
import type { Changed, FileChange } from '../../read/changes.js';
import { hrefOf } from '../address.js';
import { LeftOut, Names, Search, Section, type View } from '../parts.js';
import { contains } from '../text.js';
import { FileDiff, FileName } from './diff.js';
import type { TabProps } from './run.js';

/** With more files than this, all start folded, and so make a list. A long file starts folded too. */
const MOST_OPEN = 10;
const LONGEST_OPEN = 400;

export function FileList({ files, runKey }: { files: FileChange[]; runKey: string }): View {
  return (
    <ul class="file-list">
      {files.map((file) => (
        <li key={file.path}>
          <a href={hrefOf(runKey, 'changes', file.path)}>
            <FileName file={file} />
          </a>
        </li>
      ))}
    </ul>
  );
}

interface DiffsProps {
  changed: Changed;
  command: string;
  named?: string | undefined;
  query?: string;
}

export function Diffs({ changed: { files, ignored }, command, named, query = '' }: DiffsProps): View {
  const shown = files.items.filter(({ path }) => contains(path, query));
  return (
    <div class="files">
      {files.total === 0 && <p class="quiet">No file was changed{ignored.total > 0 && ', but for those below'}.</p>}
      {shown.map((file) => (
        <FileDiff
          key={file.path}
          file={file}
          open={shown.length <= MOST_OPEN && file.added + file.removed <= LONGEST_OPEN}
          named={file.path === named}
          command={command}
        />
      ))}
      <LeftOut of={files} command={command} />
      <Names title="Ignored files and caches" names={ignored} command={`${command} --all`} />
    </div>
  );
}

export function ChangesTab({ trial, run: { changed }, item }: TabProps): View {
  const [query, setQuery] = useState('');
  const { items, total } = changed.files;
  const lines = `+${sum(items.map(({ added }) => added))} −${sum(items.map(({ removed }) => removed))}`;
  return (
    <Section
      title={`${plural(total, 'file')} changed${total > 0 && items.length === total ? `, ${lines}` : ''}`}
      aside={total > 1 && <Search label="Filter files" value={query} onSearch={setQuery} />}
    >
      {total > 1 && total <= MOST_OPEN && <FileList files={items} runKey={trial.key} />}
      <Diffs changed={changed} command={`dogfood diff ${trial.id}`} named={item} query={query} />
    </Section>
  );
}
