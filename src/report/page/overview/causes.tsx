import { useState } from 'preact/hooks';
import { listSome, plural } from '../../../core/text/format.js';
import type { PageCause } from '../../html/data.js';
import { hrefOf } from '../address.js';
import { report, trialsNamed } from '../data.js';
import { Badge, Cell, Section, type View } from '../parts.js';

const MOST_AT_FIRST = 10;

function Cause({ cause: { side, verdict, title, detail, trials: keys } }: { cause: PageCause }): View {
  const trials = trialsNamed(...keys);
  return (
    <li class="cause">
      <a href={hrefOf(keys[0])}>
        <Badge verdict={verdict} /> {title}
      </a>
      {detail.length > 0 && <pre class="message">{detail.join('\n')}</pre>}
      <div class="cells">
        {trials.map((trial) => (
          <Cell key={trial.key} trial={trial} tabIndex={-1} />
        ))}
        <small>
          {plural(trials.length, 'trial')} of {listSome([...new Set(trials.map(({ task }) => task))], 3)}
          {side && `, in ${side}`}
        </small>
      </div>
    </li>
  );
}

export function Causes(): View {
  const [most, setMost] = useState(MOST_AT_FIRST);
  const { causes } = report;
  if (causes.length === 0) return null;
  return (
    <Section title="Why trials did not pass" aside={plural(causes.length, 'cause')}>
      <ul class="rows">
        {causes.slice(0, most).map((cause) => (
          <Cause key={cause.trials[0]} cause={cause} />
        ))}
      </ul>
      {causes.length > most && (
        <button type="button" onClick={() => setMost(causes.length)}>
          Show {causes.length - most} more
        </button>
      )}
    </Section>
  );
}
