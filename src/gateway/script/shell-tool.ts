import { type Fields, fields } from '../protocols/json.js';
import type { Tool } from '../protocols/types.js';

const COMMAND_KEYS = ['command', 'cmd', 'script', 'commands'];
const PLAIN_NAME = /^(bash|shell|sh|run|exec)$/i;
/** The likeliest names first. */
const NAMES = [PLAIN_NAME, /bash|shell|terminal/i, /exec|command|run/i];
/** Codex otherwise hands back a command that is still running after ten seconds. */
const PATIENCE = { key: 'yield_time_ms', value: 300_000 };

const FILLERS = new Map<unknown, unknown>([
  ['boolean', false],
  ['integer', 60_000],
  ['number', 60_000],
  ['array', []],
  ['object', {}],
]);

/** A tool that is plainly a shell may call its only argument what it likes, or describe none. */
function commandKey({ name, parameters }: Tool): string | undefined {
  const keys = Object.keys(fields(parameters.properties));
  const only = PLAIN_NAME.test(name) && keys.length <= 1 ? (keys[0] ?? 'command') : undefined;
  return COMMAND_KEYS.find((key) => keys.includes(key)) ?? only;
}

/** Gemini writes types in capitals. */
function typeOf(schema: Fields): string {
  return String([schema.type].flat()[0]).toLowerCase();
}

function filler(schema: Fields): unknown {
  const [choice] = Array.isArray(schema.enum) ? schema.enum : [];
  return schema.default ?? choice ?? FILLERS.get(typeOf(schema)) ?? 'Scripted step';
}

/** For its newer models, Codex offers its shell only inside a tool that runs JavaScript. */
function throughCode(cmd: string): Fields {
  const patience = { [PATIENCE.key]: PATIENCE.value };
  const call = `tools.exec_command(${JSON.stringify({ cmd, ...patience })})`;
  return { input: `// @exec: ${JSON.stringify(patience)}\ntext((await ${call}).output);` };
}

/** A call of whichever offered tool runs commands, with every argument that its schema requires. */
export function shellCall(tools: Tool[], command: string): { name: string; args: Fields } | undefined {
  const tool = NAMES.flatMap((pattern) => tools.filter(({ name }) => pattern.test(name))).find(commandKey);
  const key = tool && commandKey(tool);
  if (!tool || !key) return undefined;
  if (tool.freeform) return { name: tool.name, args: tool.name === 'exec' ? throughCode(command) : { input: command } };
  const properties = fields(tool.parameters.properties);
  const required = Array.isArray(tool.parameters.required) ? tool.parameters.required.map(String) : [];
  const asList = key === 'commands' ? [command] : ['sh', '-c', command];
  const args = {
    ...Object.fromEntries(required.map((name) => [name, filler(fields(properties[name]))])),
    ...(PATIENCE.key in properties && { [PATIENCE.key]: PATIENCE.value }),
    [key]: typeOf(fields(properties[key])) === 'array' ? asList : command,
  };
  return { name: tool.name, args };
}
