import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { formatSize } from '../../../core/text/units.js';
import type { Log } from '../../read/logs.js';
import { Search, Section, type View } from '../parts.js';
import { contains, Marked } from '../text.js';
import type { TabProps } from './run.js';

function LogText({ log: { name, text, size, omitted }, query }: { log: Log; query: string }): View {
  const box = useRef<HTMLPreElement>(null);
  useLayoutEffect(() => box.current?.scrollTo(0, box.current.scrollHeight), []);
  const lines = text.split('\n').filter((line) => contains(line, query));
  const cut = omitted > 0 ? `; the first ${formatSize(omitted)} is left out of this report` : '';
  return (
    <Section title={<code>{name}</code>} aside={formatSize(size) + cut}>
      <pre ref={box} class="log">
        {lines.length > 0 ? <Marked text={lines.join('\n')} query={query} /> : <i>No line has that.</i>}
      </pre>
    </Section>
  );
}

export function LogsTab({ run: { logs } }: TabProps): View {
  const [query, setQuery] = useState('');
  if (logs.length === 0) return <p class="quiet">Nothing was printed.</p>;
  return (
    <>
      <div class="tools">
        <Search label="Search the logs" value={query} onSearch={setQuery} />
      </div>
      {logs.map((log) => (
        <LogText key={log.name} log={log} query={query} />
      ))}
    </>
  );
}
