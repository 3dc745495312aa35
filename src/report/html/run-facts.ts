import { listSome, plural, shellQuote } from '../../core/text.js';
import { formatDuration, formatSize } from '../../core/units.js';
import type { Round, RunRecord } from '../../record/run.js';
import { isStale } from '../../record/stale.js';
import { varsLabel } from '../../record/trial.js';
import { type Content, markup as html, type Markup } from '../markup.js';
import { facts, fold, some } from './parts.js';

function code(text: string | null): Content {
  return text && html`<code>${text}</code>`;
}

function roundLine({ round, stop, exit_code, duration_ms, detail }: Round): string {
  const ending = stop === 'exited' ? `exited ${exit_code}` : `stopped: ${detail?.message ?? stop}`;
  return `${round}. ${ending}, after ${formatDuration(duration_ms)}`;
}

export function taskFold({ prompt, command, vars, rounds, started_at, timings, verification }: RunRecord): Markup {
  const body = facts({
    Prompt: prompt && html`<span class="lines">${prompt}</span>`,
    Command: code(command.map(shellQuote).join(' ')),
    Placeholders: code(varsLabel(vars)),
    Rounds: rounds.length > 0 && some(rounds, 30, roundLine),
    'Verdict rests on': verification && `${verification.strength} results`,
    Started: started_at,
    Time: Object.entries(timings)
      .map(([name, ms]) => `${name.replace(/_ms$/, '')} ${formatDuration(ms)}`)
      .join(', '),
  });
  return fold('Task', plural(rounds.length, 'round'), body);
}

export function provenanceFold({ provenance, fixture, launcher, engine }: RunRecord): Markup {
  const stale = isStale(provenance);
  const match = provenance.ready_image ? 'a ready image, with no source' : `matches the source by ${provenance.match}`;
  const body = facts({
    Differences: provenance.differences.length > 0 && some(provenance.differences, 20, (text) => text),
    Source: code(provenance.source_commit),
    'Source digest': code(provenance.source_digest),
    Image: code(provenance.image),
    'Image revision': code(provenance.image_commit),
    'Image id': code(provenance.image_id),
    'Fixture digest': code(fixture.digest),
    Launcher: `dogfood ${launcher.version}, Node ${launcher.node}, ${launcher.platform}`,
    Engine: `${engine.name} ${engine.version}`,
  });
  return fold('Provenance', stale ? 'stale: the image is not the source' : match, body, stale);
}

/** As the engine reported it, not as it was asked for. */
export function isolationFold({ isolation, forwarded_env, hosts = [], credentials_found }: RunRecord): Content {
  if (!isolation) return undefined;
  const { cap_drop, cap_add, pids, memory, cpus, mounts } = isolation;
  const body = facts({
    User: isolation.user + (isolation.privileged ? ', privileged' : ''),
    Capabilities: `dropped: ${listSome(cap_drop) || 'none'}; added: ${listSome(cap_add) || 'none'}`,
    'New privileges': isolation.no_new_privileges ? 'refused' : 'allowed',
    Seccomp: isolation.seccomp + (isolation.nested ? ', for nested sandboxes' : ''),
    '/proc': isolation.proc_masked ? 'masked' : 'not masked',
    Root: isolation.read_only_root ? 'read-only' : 'writable',
    Writable: code(
      listSome(
        mounts.filter(({ writable }) => writable).map(({ target }) => target),
        10,
      ),
    ),
    Limits: [pids && `${pids} pids`, memory && formatSize(memory), cpus && `${cpus} CPUs`].filter(Boolean).join(', '),
    'Host namespaces': listSome(isolation.host_namespaces) || 'none',
    Transport: isolation.transport,
    Forwarded: code(listSome(forwarded_env, 20)),
    Hosts: listSome(
      hosts.map(({ host, allowed }) => `${host} (${allowed ? 'allowed' : 'refused'})`),
      20,
    ),
    'Credentials found': listSome(
      credentials_found.map(({ name, path }) => `${name} in ${path}`),
      20,
    ),
  });
  const network = isolation.network.startsWith('container:') ? 'the gateway only' : isolation.network;
  return fold('Isolation', `network: ${network}`, body);
}
