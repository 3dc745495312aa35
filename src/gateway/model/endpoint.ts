import type { IncomingMessage, ServerResponse } from 'node:http';
import { setImmediate } from 'node:timers/promises';
import type { Note } from '../../record/common.js';
import type { Turn, Usage } from '../../record/usage.js';
import type { CanaryWatch } from '../canary.js';
import { disconnectSignal, sendJson } from '../http.js';
import { type Fields, parseFields } from '../protocols/json.js';
import { routeOf } from '../protocols/supported.js';
import type { ParsedRequest } from '../protocols/types.js';
import type { RecordingWriter } from '../recording/writer.js';
import type { GatewayOptions, ModelOptions } from '../types.js';
import { LoopDetector, overBudget, UnmeasuredTurns } from './budget.js';
import { type Credentials, newToken, swapToken } from './credentials.js';
import { type Exchange, endReply, exchange } from './exchange.js';
import { Meter } from './meter.js';
import { OutageWatch } from './outage.js';
import { keepTraffic, modelWarnings, observe } from './records.js';
import { BodyReader, escapesBase, Rejection } from './request-body.js';
import type { Model, ModelRequest } from './types.js';

export interface EndpointParts extends ModelOptions, Pick<GatewayOptions, 'masker' | 'trafficFile' | 'onEvent'> {
  model: Model;
  recording: RecordingWriter | undefined;
  earlier: Turn[];
  canary: CanaryWatch;
  /** Ends the subject. */
  stop(why: Note): void;
}

/** What the subject takes for the model's API: it checks a request, passes it on, and records the turn. */
export class ModelEndpoint {
  readonly token: string = newToken();
  readonly #parts: Omit<EndpointParts, 'earlier'>;
  readonly #meter: Meter;
  readonly #bodies = new BodyReader();
  readonly #unmeasured: UnmeasuredTurns;
  #outage = new OutageWatch();
  #loops: LoopDetector | undefined;
  #round = 1;
  /** Counts requests as they start, so that several at once cannot pass a budget together. */
  #started = 0;
  #unauthorised = 0;
  #failure: string | undefined;
  #stopped: Note | undefined;

  constructor({ earlier, ...parts }: EndpointParts) {
    this.#parts = parts;
    this.#meter = new Meter(parts.config.prices, parts.script !== undefined);
    this.#unmeasured = new UnmeasuredTurns(parts.budget, parts.config.prices);
    for (const turn of earlier) {
      this.#meter.add(turn);
      this.#started = Math.max(this.#started, turn.turn);
    }
    this.beginRound(1);
  }

  beginRound(round: number): void {
    const { max_repeats } = this.#parts.budget;
    this.#round = round;
    this.#meter.beginRound();
    this.#outage = new OutageWatch();
    // To start each round with the same command is no loop.
    this.#loops = max_repeats === undefined ? undefined : new LoopDetector(max_repeats);
  }

  usage(of: 'run' | 'round'): Usage {
    return this.#meter.usage(of);
  }

  roundError(): Note | undefined {
    return this.#outage.fault ?? (this.#stopped?.code === 'budget_unmeasurable' ? this.#stopped : undefined);
  }

  warnings(): Note[] {
    const found = { unauthorised: this.#unauthorised, failure: this.#failure, last: this.#meter.last };
    return modelWarnings({ ...this.#parts, ...found, usage: this.usage('run') });
  }

  /** `target` is the path and the query. */
  async handle(target: string, incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const [, path = '', query = ''] = /^([^?]*)\??(.*)$/s.exec(target) ?? [];
    const method = incoming.method ?? 'GET';
    const route = routeOf(method, path);
    const signal = disconnectSignal(response);
    try {
      const credentials = this.#check(path, query, incoming);
      await this.#bodies.withBody(incoming, (body) => {
        const watch = this.#parts.canary.watch('the model');
        for (const part of [...body.chunks, [target, ...incoming.rawHeaders].join('\n')]) watch(part);
        let fields: Fields | undefined;
        let parsed: ParsedRequest | undefined;
        const json = (): Fields => (fields ??= parseFields(Buffer.concat(body.chunks).toString()));
        const parse = (): ParsedRequest => (parsed ??= { ...route.protocol.parseRequest(json()), ...route.inPath });
        return this.#turn({ ...route, ...credentials, method, path, body, json, parse, signal }, response);
      });
    } catch (error) {
      // A subject that left in mid-request needs no answer.
      if (incoming.errored === error) return;
      if (!(error instanceof Rejection)) throw error;
      incoming.resume();
      const body = route.protocol.writeError(error.status, `dogfood: ${error.message}`);
      sendJson(response, error.status, body, { 'x-should-retry': 'false' });
    }
  }

  #check(path: string, query: string, { headers, method }: IncomingMessage): Credentials {
    // 426 makes a client fall back to plain requests at once.
    if (/websocket/i.test(headers.upgrade ?? '')) throw new Rejection(426, 'the gateway takes no WebSockets');
    if (escapesBase(path)) throw new Rejection(400, 'the path must stay under the base URL');
    if (method === 'TRACE') throw new Rejection(405, 'TRACE would echo the key');
    const credentials = swapToken({ headers, query }, this.token, this.#parts.key);
    // With no key configured, the subject has no reason to send one.
    if (credentials.hadToken || !(this.#parts.config.key_env || this.#parts.key)) return credentials;
    if (method !== 'HEAD') this.#unauthorised += 1;
    throw new Rejection(401, `the key must be this run's token, which is in ${this.#parts.keyName}`);
  }

  async #turn(request: ModelRequest, response: ServerResponse): Promise<void> {
    const { model, masker, trafficFile, recording, budget } = this.#parts;
    const spent = { ...this.#meter.usage('paid'), requests: this.#started };
    this.#stopIf(this.#loops?.answered(request.parse()) ?? overBudget(budget, spent, true));
    this.#stopIf(this.#parts.overTotal?.());
    if (this.#stopped) throw new Rejection(402, this.#stopped.message);

    const place = { turn: ++this.#started, round: this.#round };
    // Before it is sent, so that a request still counts if the launcher is killed before the reply.
    this.#parts.onEvent({ type: 'model.requested', ...place });
    const replied = exchange(model, request, response, { masker, keep: Boolean(trafficFile ?? recording) });
    // The request leaves first, and is recorded while the model works on it.
    await setImmediate();
    recording?.request(place, request);
    const seen = await replied;
    endReply(request, response, seen);
    // With no await between the two, so that a subject cannot exit between its last token and the verdict on its budget.
    this.#record(place, request, seen);
  }

  #record(place: Pick<Turn, 'turn' | 'round'>, request: ModelRequest, seen: Exchange): void {
    const { model, masker, trafficFile, recording, budget, onEvent } = this.#parts;
    const script = model.place !== undefined && { script_place: model.place };
    const source = model.sourceOf?.(request);
    const replayed = source !== undefined && { replayed: source, usage_missing: false };
    const turn = this.#meter.describe({ ...place, ...observe(request, seen, masker), ...script, ...replayed });
    this.#meter.add(turn);
    this.#failure = seen.failure ?? this.#failure;
    if (model.isProvider && !replayed) this.#outage.add(turn, request, seen);
    if (seen.outcome === 'ok') this.#loops?.called([...seen.parsed.calls.values()]);
    onEvent({ type: 'model.turn', ...turn });
    recording?.reply(turn, seen);
    if (trafficFile) keepTraffic(trafficFile, turn, request, seen, masker);
    const spent = this.#meter.usage('paid');
    this.#stopIf(overBudget(budget, spent, false));
    this.#stopIf(this.#unmeasured.add(turn, request.body.length, seen.parsed) ?? this.#unmeasured.check(spent));
  }

  #stopIf(why: Note | undefined): void {
    if (!why || this.#stopped) return;
    this.#stopped = why;
    this.#parts.stop(why);
  }
}
