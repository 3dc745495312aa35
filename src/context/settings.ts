import type * as z from 'zod';
import { variableName } from '../config/fields.js';
import { imageName } from '../config/image.js';
import { allowedHost } from '../config/model.js';
import { findProjectRoot, loadProject, networkName, type Project } from '../config/project.js';
import { check } from '../config/toml.js';
import { usageError } from '../core/errors.js';
import { type StorePaths, storePathsOf } from '../evidence/store/paths.js';
import { Masker, SHORTEST_SECRET } from '../secrets/masker.js';
import type { LaunchOptions, PlaceOptions } from './options.js';

/** The project's config with today's flags laid over it. */
export interface Settings {
  project: Project;
  home: StorePaths;
  options: LaunchOptions;
  providerEnv: string[];
  network: string;
  allowHosts: string[];
  nested: boolean;
  /** Knows every credential that this command may use. */
  masker: Masker;
}

/** Checks a flag as strictly as the key of the same meaning. */
export function flagValue<T>(schema: z.ZodType<T>, value: unknown, flag: string): T | undefined {
  return value === undefined
    ? undefined
    : check(schema, value, flag, 'Give it another value; --help describes the flag.');
}

export function findStore({ source, runsDir }: PlaceOptions): StorePaths {
  return storePathsOf(findProjectRoot(source), runsDir);
}

export function resolveSettings(options: LaunchOptions): Settings {
  const project = loadProject(options.source);
  const each = <T>(schema: z.ZodType<T>, values: unknown[] | undefined, flag: string): T[] | undefined =>
    values?.flatMap((value) => flagValue(schema, value, flag) ?? []);
  flagValue(imageName, options.image, '--image');
  const providerEnv = each(variableName, options.providerEnv, '--provider-env') ?? project.subject.provider_env ?? [];
  const keyName = project.model?.key_env;
  if (keyName && providerEnv.includes(keyName)) {
    const hint = 'Drop it from provider_env: the gateway is there to keep that key out of the container.';
    throw usageError('key_forwarded', `${keyName} is in both provider_env and key_env`, hint);
  }
  const secrets = [...providerEnv, ...(keyName ? [keyName] : [])].map((name) => [
    name,
    process.env[name]?.trim() ?? '',
  ]);
  return {
    project,
    home: storePathsOf(project.root, options.runsDir),
    options,
    providerEnv: [...new Set(providerEnv)],
    network: flagValue(networkName, options.network, '--network') ?? project.sandbox.network,
    allowHosts: each(allowedHost, options.allowHosts, '--allow-host') ?? project.sandbox.allow_hosts,
    nested: options.nested ?? project.sandbox.nested,
    masker: new Masker(Object.fromEntries(secrets.filter(([, value = '']) => value.length >= SHORTEST_SECRET))),
  };
}
