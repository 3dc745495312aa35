import { join } from 'node:path';
import { execa } from 'execa';
import { onTestFinished, vi } from 'vitest';
import { dogfood, dogfoodJson, REPO, shellProject } from '../support/cli.js';

const { DOGFOOD_TEST_CLUSTER, DOGFOOD_TEST_REGISTRY, DOGFOOD_TEST_LOGIN_REGISTRY } = process.env;
if (!DOGFOOD_TEST_CLUSTER) throw new Error('These tests need a private cluster: run `npm run test:kubernetes`.');

export const CLUSTER = DOGFOOD_TEST_CLUSTER;
export const REGISTRY = DOGFOOD_TEST_REGISTRY;
export const LOGIN_REGISTRY = DOGFOOD_TEST_LOGIN_REGISTRY;
export const LOGIN = { username: 'someone', password: 'made-up:password?>' };

/** A subject that says `ready`, and then waits for `release`. */
export const WAIT = 'echo ready; until [ -e /tmp/released ]; do sleep 0.1; done';

export function clusterProject({ sandbox = {}, kubernetes = {}, ...rest } = {}, files = {}) {
  const config = {
    sandbox: { backend: 'kubernetes', memory: '256m', ...sandbox },
    kubernetes: { registry: REGISTRY, ...kubernetes },
  };
  return shellProject({ ...config, ...rest }, files);
}

/** Starts a command with `--output json`, and ends it with the test. */
export function start(project, [command, ...args], options = {}) {
  const child = dogfood(project, [command, '--output', 'json', ...args], options);
  onTestFinished(() => child.kill('SIGTERM') && child);
  return child;
}

/** What `doctor` finds wrong. */
export async function faultsOf(project, options = {}) {
  return (await dogfoodJson(project, ['doctor'], options)).json.checks.filter(({ status }) => status === 'fault');
}

export function cluster(action, args, options = {}) {
  return execa(join(REPO, 'docker/cluster.sh'), [action, CLUSTER, ...args], options);
}

/** As the administrator. The launcher has only the shipped Role. */
export async function kubectl(args, options = {}) {
  return (await cluster('kubectl', args, options)).stdout;
}

/** Like `eventually`, with time for the cluster's own delays, and few enough calls of kubectl. */
export function until(check, timeout = 180_000) {
  const strict = async () => (await check()) || Promise.reject(new Error(`still false: ${check}`));
  return vi.waitFor(strict, { timeout, interval: 500 });
}

/** Makes an object that lasts until the test ends, or until the returned function is called. */
export async function create(object) {
  const input = JSON.stringify({ apiVersion: 'v1', metadata: { name: 'test' }, ...object });
  const remove = () => kubectl(['delete', '--ignore-not-found', '--filename', '-'], { input });
  onTestFinished(remove);
  await kubectl(['create', '--filename', '-'], { input });
  return remove;
}

/** The pods and Jobs of one launcher. */
export async function objectsOf(pid) {
  const { items } = JSON.parse(await kubectl(['get', 'pods,jobs', '--all-namespaces', '--output', 'json']));
  return items.filter(({ metadata }) => metadata.labels?.['dogfood.owner']?.split('.')[2] === String(pid));
}

export function nothingLeftOf(pid, timeout) {
  return until(async () => (await objectsOf(pid)).length === 0, timeout);
}

export function subjectPod(pid) {
  const isSubject = ({ metadata }) => metadata.labels['dogfood.role'] === 'subject' && !metadata.deletionTimestamp;
  return until(async () => (await objectsOf(pid)).find(isSubject));
}

/** The subject's end may cut this command short, so its exit code says nothing. */
export async function release(pid) {
  const { name } = (await subjectPod(pid)).metadata;
  await kubectl(['exec', name, '--container', 'sandbox', '--', 'touch', '/tmp/released'], { reject: false });
}
