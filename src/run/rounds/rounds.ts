import { stopwatch } from '../../core/pace.js';
import type { Gateway } from '../../gateway/types.js';
import type { Round } from '../../record/run.js';
import { changesBetween } from '../../tree/tree.js';
import { tamperedPaths } from '../../verify/restore/protection.js';
import type { Verified } from '../../verify/verifier.js';
import { promptFor } from '../plan/prompts.js';
import type { ActiveRun } from '../recorder.js';
import type { Workbench } from '../stage/folders.js';
import type { Outputs } from './outputs.js';
import { isFinished, nextStep } from './progress.js';
import { runSubject } from './subject.js';
import type { Examiner } from './tests.js';

export interface Equipment {
  bench: Workbench;
  outputs: Outputs;
  gateway: Gateway | undefined;
  examiner: Examiner | undefined;
}

/** Plays a run's rounds, from wherever its record stands. */
export class Rounds {
  readonly #run: ActiveRun;
  readonly #equipment: Equipment;
  #checked: Verified | undefined;

  constructor(run: ActiveRun, equipment: Equipment) {
    this.#run = run;
    this.#equipment = equipment;
  }

  async play(forgiven: number): Promise<void> {
    const run = this.#run;
    const { record, plan, hooks } = run;
    await this.#catchUp();
    let step = nextStep(plan.rounds, record, forgiven);
    for (; step === 'go_on' && !run.failure; step = nextStep(plan.rounds, record, forgiven)) {
      hooks.signal?.throwIfAborted();
      const round = await this.#work(record.rounds.length + 1);
      if (isFinished(round)) await this.#assess(round);
      run.emit({ type: 'round.finished', of: plan.rounds.max, ...round });
    }
    if (step === 'stalled' || step === 'rounds_used_up') run.gaveUp = step;
  }

  /** After a resume: tests the last round again, for the next prompt and in case the launcher died before it could. */
  async #catchUp(): Promise<void> {
    const { bench } = this.#equipment;
    const last = this.#run.record.rounds.at(-1);
    if (!last) return;
    const stored = bench.snapshots.has(`round-${last.round}`);
    bench.checkpointed = bench.snapshots.load(`round-${stored ? last.round : last.round - 1}`);
    if (stored) await this.#test(last, { raw: bench.checkpointed, kept: bench.checkpointed });
    else await this.#assess(last);
  }

  async #work(number: number): Promise<Round> {
    const run = this.#run;
    const { bench, outputs, gateway, examiner } = this.#equipment;
    const elapsed = stopwatch();
    const round: Round = {
      round: number,
      stop: 'lost',
      exit_code: null,
      image_id: run.launcher.image.id,
      duration_ms: 0,
      tests: null,
      regressions: [],
      files_changed: 0,
    };
    const onStarted = (): void => {
      run.record.rounds.push(round);
      run.emit({ type: 'round.started', round: number, of: run.plan.rounds.max });
    };
    gateway?.beginRound(number);
    const prompt = promptFor(run.plan, number, this.#checked?.visible);
    const working = runSubject(run, { round: number, prompt, bench, outputs, gateway, onStarted });
    examiner?.prepare();
    const ending = await working;
    Object.assign(round, {
      stop: ending.stop,
      exit_code: ending.exitCode,
      detail: ending.detail,
      duration_ms: elapsed(),
    });
    Object.assign(run.record, { tests: null, verification: null });
    run.record.timings.subject_ms += round.duration_ms;
    // From here on the round is never played again, whenever the launcher dies.
    run.save();
    round.usage = await gateway?.endRound();
    for (const warning of ending.warnings) run.warn(warning);
    return round;
  }

  async #assess(round: Round): Promise<void> {
    const { bench } = this.#equipment;
    const capture = await bench.capture('workspace');
    bench.current = capture;
    round.files_changed = Object.values(changesBetween(bench.checkpointed, capture.kept.tree)).flat().length;
    await bench.checkpoint(round.round, capture);
    await this.#test(round, { raw: capture.raw, kept: capture.kept.tree });
  }

  async #test(round: Round, { raw, kept }: Record<'raw' | 'kept', Workbench['original']>): Promise<void> {
    const run = this.#run;
    const { bench, examiner } = this.#equipment;
    const elapsed = stopwatch();
    run.record.tampered = tamperedPaths(bench.original, kept, run.plan.protect);
    const checked = await examiner?.examine(raw);
    if (checked) {
      const { verification, passing } = checked;
      const passes = new Set(passing);
      const lost = this.#checked?.passing.filter((test) => !passes.has(test));
      round.regressions = lost ?? (round.round === 1 ? verification.newly_broken : round.regressions);
      round.tests = verification.counts;
      Object.assign(run.record, { verification, tests: verification.counts });
      this.#checked = checked;
    }
    run.record.timings.verify_ms += elapsed();
    run.save();
  }
}
