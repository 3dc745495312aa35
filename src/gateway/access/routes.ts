import { unescape as percentDecode } from 'node:querystring';

// A route is a method and a path, as in "POST /files". The whole path must fit, since `/threads/x/messages` is no model call.

const NAME = '[\\w.@~-]+';
const VERSION = 'v\\d\\w*';
/** A model's name in a path, which may have a tag or an owner. */
const MODEL = '[\\w.@~:-]+';

/** Where servers mount a model's API: anywhere before its version, and after that only under these. */
const BASE =
  `(?:(?:/(?!${VERSION}/)${NAME})*/${VERSION})?` +
  `(?:/(?:api|beta|openai|anthropic|bedrock|inference|models|backend-api/codex|${VERSION})` +
  `|/(?:deployments|engines|projects|locations|publishers|endpoints)/${NAME})*`;

const GOOGLE_CALL =
  '(?:(?:streamG|g)enerateContent|(?:streamR|r)awPredict|co(?:unt|mpute)Tokens|embedContent|batchEmbedContents)';

const CALLS = [
  '/(?:chat/|fim/)?completions',
  '/responses(?:/compact|/input_tokens)?',
  '/messages(?:/count_tokens)?',
  '/embeddings',
  '/tokenize',
  `(?:/(?:models|tunedModels|endpoints)/${NAME}):${GOOGLE_CALL}`,
  // Bedrock, where the model may be an ARN, and Ollama.
  `/model/${MODEL}(?:/${MODEL})?/(?:invoke(?:-with-response-stream)?|converse(?:-stream)?|count-tokens)`,
  '/api/(?:chat|generate|embed|show)',
];

/** Lists of models, and checks that the server is there. */
const LOOKUPS = [
  `/models(?:/${MODEL}){0,2}`,
  '/foundation-models',
  '/inference-profiles',
  '/api/(?:tags|version|hello)',
  '',
];

const MODEL_ROUTE = new RegExp(
  `^(?:POST ${BASE}(?:${CALLS.join('|')})|(?:GET|HEAD) ${BASE}(?:${LOOKUPS.join('|')}))/?$`,
);
const RESPONSE_ROUTE = new RegExp(`^(\\w+) ${BASE}/responses/([\\w=-]+)(/\\w+)?$`);
const ON_A_RESPONSE = ['GET', 'GET/input_items', 'POST/cancel', 'DELETE'];

/** No model's route is longer, and this bounds the time that matching takes. */
const LONGEST_ROUTE = 2048;

export function routeName(method: string, path: string): string {
  return `${method} ${percentDecode(path)}`;
}

/** Whether it is a call of a model, or what such a call needs. `isOurs` says whether this run made a response. */
export function isModelRoute(route: string, isOurs: (response: string) => boolean): boolean {
  if (route.length > LONGEST_ROUTE) return false;
  const [, method, id, action = ''] = RESPONSE_ROUTE.exec(route) ?? [];
  return MODEL_ROUTE.test(route) || (id !== undefined && isOurs(id) && ON_A_RESPONSE.includes(method + action));
}

function fitsSegments(wanted: string[], path: string[]): boolean {
  const isOpen = wanted.at(-1) === '**';
  const fixed = isOpen ? wanted.slice(0, -1) : wanted;
  if (path.length < fixed.length || (!isOpen && path.length > fixed.length)) return false;
  return fixed.every((segment, index) => segment === '*' || segment === path[index]);
}

/** Whether an entry of `allow_paths` names it. `*` stands for one segment, and a last `**` for any number. */
export function isNamedBy(entry: string, route: string): boolean {
  const split = (text: string): string[] => text.replace(/\/$/, '').split('/');
  const [[method, ...wanted], [sent, ...path]] = [split(entry), split(route)];
  // An entry with no method is for any.
  return (!method || method === sent) && fitsSegments(wanted, path);
}

/** Some servers take the method, or a whole other request, from the query. */
export function overrideIn(query: string): string | undefined {
  const names = [...new URLSearchParams(query.replaceAll(';', '&')).keys()];
  return names.find((name) => /method|^\$req$/i.test(name));
}
