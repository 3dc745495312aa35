import { useLayoutEffect, useRef } from 'preact/hooks';
import { groupBy } from '../../stats/basics.js';
import type { PageTrial } from '../html/data.js';
import { orderedTrials } from './data.js';
import { Cell, type View } from './parts.js';

const tasks = [...groupBy(orderedTrials, ({ task }) => task)].map(([task, trials]) => ({
  task,
  sides: [...groupBy(trials, ({ side }) => side)],
}));

/** Every trial, beside the one that is shown. The keyboard has `n`, `p` and the grid instead. */
export function TrialList({ current, tab }: { current: PageTrial; tab: string | undefined }): View {
  const list = useRef<HTMLElement>(null);
  useLayoutEffect(() => list.current?.querySelector('[aria-current]')?.scrollIntoView({ block: 'nearest' }), [current]);
  return (
    <nav ref={list} class="trial-list" aria-label="Trials">
      {tasks.map(({ task, sides }) => (
        <div key={task} class={task === current.task ? 'chosen' : ''}>
          {task}
          {sides.map(([side, trials]) => (
            <div key={side} class="cells">
              {side && <small>{side}</small>}
              {trials.map((trial) => (
                <Cell key={trial.key} trial={trial} current={trial === current} tabIndex={-1} tab={tab} />
              ))}
            </div>
          ))}
        </div>
      ))}
    </nav>
  );
}
