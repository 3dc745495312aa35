import type { GatewayEvent } from '../../record/model/usage.js';

/** The turns for requests that were in flight when a launcher was killed. They were sent, so they count. */
export function unansweredTurns(events: GatewayEvent[]): Extract<GatewayEvent, { type: 'model.turn' }>[] {
  const answered = new Set(events.flatMap((event) => (event.type === 'model.turn' ? event.turn : [])));
  const sent = events.filter((event) => event.type === 'model.requested');
  return sent
    .filter(({ turn }) => !answered.has(turn))
    .map(({ turn, round }) => ({
      type: 'model.turn',
      turn,
      round,
      outcome: 'cancelled',
      usage_missing: true,
      status: null,
      latency_ms: 0,
      model_requested: null,
      model_served: null,
      input_tokens: null,
      cached_tokens: null,
      output_tokens: null,
      tool_calls: [],
      rollover: false,
    }));
}
