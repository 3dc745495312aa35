import type { IncomingHttpHeaders } from 'node:http';
import type { ModelConfig } from '../../config/model.js';
import { Rejection, type RequestBody } from '../model/request-body.js';
import type { ModelRequest } from '../model/types.js';
import type { Fields } from '../protocols/json.js';
import { isModelRoute, isNamedBy, overrideIn, routeName } from './routes.js';
import { isOutwardSetting, searchModelIn, withhold } from './withhold.js';

export type Sent = Pick<ModelRequest, 'method' | 'path' | 'query' | 'headers' | 'kind' | 'inPath'> & {
  body: RequestBody;
};

/** A request as the model may get it. */
export interface Screened extends Pick<ModelRequest, 'headers' | 'body'> {
  json: Fields;
  withheld: string[];
  /** The route, if only `allow_paths` opens it, and what only `allow_provider_tools` lets through. */
  granted: string[];
  /** Set if it must not go to the provider at all. */
  refusal?: { name: string; answer: Rejection } | undefined;
}

/** Proxies can be told in a header which server to call, with their key. */
function namesServer([name, value]: [string, unknown]): boolean {
  return /^\s*https?:/i.test(`${value}`) && !/^((http-)?referer|origin|user-agent)$/.test(name);
}

/** Decides what of a request the provider gets: a call of a model, and no more than the user has allowed. */
export class AccessPolicy {
  readonly #config: ModelConfig;
  readonly #responses = new Set<string>();

  constructor(config: ModelConfig) {
    this.#config = config;
  }

  /** Takes the id of a response that this run made, which the subject may then poll or cancel. */
  own(response: string): void {
    this.#responses.add(response);
  }

  screen(sent: Sent): Screened {
    const { method, path, query, headers, body, kind } = sent;
    const route = routeName(method, path);
    const unchanged: Screened = { headers, body: body.bytes, json: body.json ?? {}, withheld: [], granted: [] };
    const refuse = (name: string, status: number, why: string): Screened => ({
      ...unchanged,
      refusal: { name, answer: new Rejection(status, why) },
    });

    const isModel = isModelRoute(route, (id) => this.#responses.has(id));
    if (!isModel && !this.#config.allow_paths?.some((entry) => isNamedBy(entry, route))) {
      return refuse(
        route,
        403,
        `the key opens only the model. To open "${route}", add it to allow_paths under [model]`,
      );
    }
    const override = overrideIn(query);
    if (override) return refuse(`${route}?${override}`, 403, `${override} in the query could make it another request`);
    const granted = isModel ? [] : [route];
    if (!body.json) {
      // An upload is no JSON, and offers no tools.
      const isUpload =
        !isModel && kind !== 'turn' && /^multipart\/|^(?!.*json)/i.test(headers['content-type'] ?? 'json');
      if (isUpload || body.bytes.length === 0) return { ...unchanged, granted };
      return refuse(
        `${route} with an unreadable body`,
        400,
        'the body must be a JSON object, so that it can be checked',
      );
    }
    return this.#screenJson(sent, body.json, granted);
  }

  #screenJson({ query, headers, body, inPath }: Sent, json: Fields, granted: string[]): Screened {
    const { allow_provider_tools: allowed, upstream } = this.#config;
    const filtered = withhold(json, upstream);
    const rerouting = Object.entries(headers).filter(namesServer);
    const removable = [...filtered.names, ...rerouting.map(([name]) => name)];
    const inQuery = [...new URLSearchParams(query)].find(([key, value]) => isOutwardSetting(key, value))?.[0];
    const fixed = searchModelIn(json, inPath?.model) ?? inQuery;

    const kept = allowed ? json : filtered.body;
    const keptHeaders: IncomingHttpHeaders = { ...headers, 'content-type': 'application/json' };
    if (!allowed) for (const [name] of rerouting) delete keptHeaders[name];
    // The provider must read what we read, so a body that allows two readings is written anew.
    const bytes = kept === json && !body.isAmbiguous ? body.bytes : Buffer.from(JSON.stringify(kept));
    const screened = { headers: keptHeaders, body: bytes, json: kept };
    if (allowed) return { ...screened, withheld: [], granted: [...granted, ...removable, ...(fixed ? [fixed] : [])] };
    const why = `${fixed} reaches the internet. To allow that, set allow_provider_tools = true under [model]`;
    const refusal = fixed === undefined ? undefined : { name: fixed, answer: new Rejection(403, why) };
    return { ...screened, withheld: removable, granted, refusal };
  }
}
