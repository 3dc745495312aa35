import { type Fields, fields, isFields, textOf } from '../protocols/json.js';
import { mapFields, plainKey, valuesAt } from './keys.js';
import { mediaLinks, namesServer } from './links.js';
import { HARMLESS_KEY, isTyped, outwardType } from './own-tools.js';

// Proxies take one protocol's fields in another's requests, so these rules hold for all protocols. Keys are plain keys.

const CONVERSATION = /^(messages|input|contents|system|systeminstruction|instructions|prompt)$/;
/** The keys of a message that hold further parts. Others, such as a call's arguments, are the subject's own data. */
const PARTS = /^(content|parts|output|source|functionresponse|toolresult|variables)$/;
/** These hold settings, as the body itself does. */
const NESTED_SETTINGS =
  /^(extrabody|google|toolconfig|additionalmodelrequestfields|generatecontentrequest|requests|params)$/;
/** Schemas and labels, in which a URL is only text. */
const INERT = /metadata$|format$|^(text|labels|functions|outputconfig|generationconfig)$/;
/** A setting that turns on a search or the like with no tool, as `web_search_options` does. */
const OUTWARD_SETTING = /^(?!disable|usebeam).*(search|mcp|plugin|connector|grounding|datasource|preset)/;

export interface Withheld {
  body: Fields;
  names: string[];
}

export function isOutwardSetting(key: string, value: unknown): boolean {
  const isOff = value === null || value === false || (Array.isArray(value) && value.length === 0);
  return (OUTWARD_SETTING.test(plainKey(key)) && !isOff) || namesServer(key, value);
}

/** Google takes a list of one without its brackets. */
function eachOf(value: unknown, change: (one: Fields) => Fields): unknown {
  if (Array.isArray(value)) return value.map((one) => eachOf(one, change));
  return isFields(value) ? change(value) : value;
}

/** Tells the model what is missing, in the form that the part had. */
function noteInPlaceOf({ type }: Fields, what: string): Fields {
  const text = `[${what} was withheld: this run has no access to the internet]`;
  return typeof type === 'string' ? { type: type.startsWith('input_') ? 'input_text' : 'text', text } : { text };
}

/** Makes a copy of one request, and collects the names of what it leaves out. */
class Filter {
  readonly names = new Set<string>();
  /** The tools that are gone, as `tool_choice` would name them. */
  readonly #gone = new Set<unknown>();
  readonly #upstream: string | undefined;

  constructor(upstream: string | undefined) {
    this.#upstream = upstream && new URL(upstream).origin;
  }

  settings(body: Fields): Fields {
    const kept = mapFields(body, (name, value, key) => {
      if (name === 'tools') return this.#tools(value);
      if (CONVERSATION.test(name)) return eachOf(value, (part) => this.#part(part));
      if (NESTED_SETTINGS.test(name)) return eachOf(value, (inner) => this.settings(inner));
      return INERT.test(name) || !isOutwardSetting(key, value) ? value : this.#withhold(key);
    });
    const lostAll = valuesAt(body, 'tools').flat().length > 0 && valuesAt(kept, 'tools').flat().length === 0;
    return mapFields(kept, (name, value) => {
      // Providers refuse these in a request that offers no tool.
      if (lostAll && /^(tools|toolchoice|toolconfig|paralleltoolcalls)$/.test(name)) return undefined;
      return name === 'toolchoice' && isFields(value) ? this.#choice(value) : value;
    });
  }

  #withhold(name: string): undefined {
    this.names.add(name);
  }

  #tools(tools: unknown): unknown {
    if (tools === null) return null;
    // Some servers take a tool's bare name.
    const kept = (one: unknown): Fields | undefined =>
      isFields(one) ? this.#tool(one) : this.#withhold(textOf(one) ?? 'tools');
    return [tools].flat().flatMap((one) => kept(one) ?? []);
  }

  #tool(tool: Fields): Fields | undefined {
    if (!isTyped(tool)) {
      const kept = mapFields(tool, (name, value, key) => (HARMLESS_KEY.test(name) ? value : this.#withhold(key)));
      return Object.keys(kept).length > 0 ? kept : undefined;
    }
    const type = outwardType(tool);
    if (type !== undefined) {
      this.#gone.add(tool.name ?? tool.type);
      return this.#withhold(type);
    }
    return mapFields(tool, (name, value, key) => {
      if (name === 'tools') return this.#tools(value);
      const isOutward = typeof value === 'string' ? namesServer(key, value) : isOutwardSetting(key, true);
      return isOutward ? this.#withhold(key) : value;
    });
  }

  /** A choice of a tool that is gone becomes the default, which is the model's own choice. */
  #choice(choice: Fields): Fields | undefined {
    const { type, name, tools } = choice;
    if (type === 'allowed_tools' && tools) {
      const left = this.#tools(tools) as Fields[];
      return left.length > 0 ? { ...choice, tools: left } : undefined;
    }
    if (this.#gone.has(type) || (type === 'tool' && this.#gone.has(name))) return undefined;
    const outward = /^(auto|any|none|required|tool|allowed_tools)$/.test(textOf(type) ?? '')
      ? undefined
      : outwardType(choice);
    return outward === undefined ? choice : this.#withhold(outward);
  }

  /** A message, or a part of one. Tools can be added here too, in mid-conversation. */
  #part(part: Fields): Fields {
    // Files that were uploaded to the provider have URLs of its own.
    const link = mediaLinks(part)
      .map((one) => new URL(one))
      .find(({ origin }) => origin !== this.#upstream);
    if (link) return this.#withhold(`a link to ${link.host || link.protocol}`) ?? noteInPlaceOf(part, 'A linked file');
    const added = part.type === 'tool_addition' && fields(part.tool).definition;
    if (isFields(added) && !this.#tool(added)) return noteInPlaceOf(part, 'A tool');
    return mapFields(part, (name, value) => {
      if (name === 'tools') return this.#tools(value);
      return PARTS.test(name) ? eachOf(value, (inner) => this.#part(inner)) : value;
    });
  }
}

/** A request without whatever could reach the internet on the provider's side. */
export function withhold(body: Fields, upstream: string | undefined): Withheld {
  const filter = new Filter(upstream);
  const kept = filter.settings(body);
  return { body: filter.names.size > 0 ? kept : body, names: [...filter.names] };
}

/** These search whatever the request says, and only their names tell. */
const SEARCH_MODEL = /:online\b|-search(-preview|-api|$)|deep-research|@preset\/|(^|\/)(sonar|compound)(-|$)/i;

/** A model that searches the web, among those that a request asks for or falls back to. */
export function searchModelIn(body: Fields, inPath: string | undefined): string | undefined {
  const fallbacks = ['models', 'fallbacks'].flatMap((name) => valuesAt(body, name)).flat();
  const named = [body, ...fallbacks].flatMap((one) => (isFields(one) ? valuesAt(one, 'model') : [one]));
  return [inPath, ...named].map(textOf).find((model) => model && SEARCH_MODEL.test(model));
}
