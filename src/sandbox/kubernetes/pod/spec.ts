import type {
  V1Container,
  V1Pod,
  V1PodSpec,
  V1SecurityContext,
  V1Volume,
  V1VolumeMount,
} from '@kubernetes/client-node';
import type { KubernetesConfig } from '../../../config/kubernetes.js';
import type { Isolation } from '../../../record/run/isolation.js';
import { LABEL } from '../../labels.js';
import { networkOf, ROOT_CAPABILITIES, type SandboxSpec, STAND_IN, TEMPORARY_FOLDERS, volumesOf } from '../../types.js';
import { DATA, type HelperSetup, PROGRAMS, SOCKET, TOOLS, toolCommand } from '../helper/layout.js';

export type PodRequest = Omit<SandboxSpec, 'argv' | 'env'>;

export interface Placement {
  config: KubernetesConfig;
  /** By digest. */
  images: { sandbox: string; helper: string };
  /** As Kubernetes spells it: `amd64`. */
  arch: string;
  /** The API server's addresses, as `host:port`. */
  servers: string[];
}

const POD_HOSTNAME = /^[a-z\d]([a-z\d-]*[a-z\d])?$/;

export const HARDENED: V1SecurityContext = {
  runAsNonRoot: true,
  runAsUser: STAND_IN.uid,
  runAsGroup: STAND_IN.gid,
  allowPrivilegeEscalation: false,
  readOnlyRootFilesystem: true,
  capabilities: { drop: ['ALL'] },
  seccompProfile: { type: 'RuntimeDefault' },
};

const AS_ROOT: V1SecurityContext = {
  ...HARDENED,
  runAsNonRoot: false,
  runAsUser: 0,
  runAsGroup: 0,
  readOnlyRootFilesystem: false,
  capabilities: { drop: ['ALL'], add: [...ROOT_CAPABILITIES] },
};

function securityOf({ profile, runAs = STAND_IN }: PodRequest): V1SecurityContext {
  if (profile !== 'service') return profile === 'root' ? AS_ROOT : HARDENED;
  const user = { runAsUser: runAs.uid, runAsGroup: runAs.gid };
  return { ...(runAs.uid === 0 ? AS_ROOT : HARDENED), ...user, readOnlyRootFilesystem: false };
}

/** A place in the sandbox that the helper fills. `name` is its part of the data volume. */
interface Part {
  name: string;
  target: string;
  kind: 'shared' | 'file' | 'cached' | 'volume';
  writable: boolean;
}

function temporaryFolders({ profile = 'hardened', temporary = [], sharedFolders = [] }: PodRequest): string[] {
  const all = [...new Set({ hardened: [...TEMPORARY_FOLDERS, ...temporary], service: temporary, root: [] }[profile])];
  return all.filter((target) => !sharedFolders.some((folder) => folder.target === target));
}

export function partsOf(request: PodRequest): Part[] {
  const { profile = 'hardened', image, sharedFolders = [], files = {}, cached } = request;
  const taken = [...temporaryFolders(request), ...sharedFolders.map(({ target }) => target)];
  // Left to the runtime, each VOLUME of the image would become one more writable folder.
  const volumes = profile === 'hardened' ? volumesOf(image).filter((target) => !taken.includes(target)) : [];
  const readOnly = (kind: Part['kind'], targets: string[]): Omit<Part, 'name'>[] =>
    targets.map((target) => ({ kind, target, writable: false }));
  return [
    ...sharedFolders.map(({ target, writable }) => ({ kind: 'shared' as const, target, writable })),
    ...readOnly('volume', volumes),
    ...readOnly('file', profile === 'service' ? ['/etc/hosts'] : Object.keys(files)),
    ...readOnly('cached', cached ? [cached.target] : []),
  ].map((part, index) => ({ ...part, name: `${part.kind}-${index}` }));
}

function helperContainer(request: PodRequest, { images, servers }: Placement): V1Container {
  const names = (...kinds: Part['kind'][]): string[] =>
    partsOf(request).flatMap(({ kind, name }) => (kinds.includes(kind) ? name : []));
  const setup: HelperSetup = {
    folders: names('shared', 'volume'),
    files: names('file'),
    cached: names('cached')[0],
    tools: request.profile === 'root' ? ['sh', 'find', 'stat', 'tar'] : ['sh'],
    servers: networkOf(request) === 'none' ? servers : undefined,
  };
  return {
    name: 'helper',
    image: images.helper,
    command: ['node', `${PROGRAMS}/helper.cjs`, JSON.stringify(setup)],
    // The kubelet starts the next container once this hook returns. An init container would cost a second more.
    lifecycle: { postStart: { exec: { command: ['sh', '-c', `until [ -S ${SOCKET} ]; do sleep 0.03; done`] } } },
    terminationMessagePolicy: 'FallbackToLogsOnError',
    securityContext: HARDENED,
    // With no request for CPU, a LimitRange would make it reserve the namespace's maximum.
    resources: { requests: { memory: '64Mi', cpu: '10m' }, limits: { memory: '512Mi' } },
    volumeMounts: [
      { name: 'data', mountPath: DATA },
      { name: 'tools', mountPath: TOOLS },
    ],
  };
}

function sandboxContainer(request: PodRequest, { images }: Placement): V1Container {
  const { memory, cpus } = request.limits;
  const volumeMounts: V1VolumeMount[] = [
    { name: 'tools', mountPath: TOOLS, readOnly: true },
    ...temporaryFolders(request).map((mountPath, index) => ({ name: `temporary-${index}`, mountPath })),
    ...partsOf(request).map(({ name, target, writable }) => {
      return { name: 'data', subPath: name, mountPath: target, readOnly: !writable };
    }),
  ];
  return {
    name: 'sandbox',
    image: images.sandbox,
    command: toolCommand('sh', `${TOOLS}/init.sh`),
    // The image's libraries may not suit our shell. A command gets the variable back.
    env: [{ name: 'LD_PRELOAD', value: '' }],
    workingDir: '/',
    securityContext: securityOf(request),
    resources: { limits: { memory: `${memory}`, ...(cpus && { cpu: `${Math.ceil(cpus * 1000)}m` }) } },
    volumeMounts,
  };
}

/** By default, a pod that was given to a lost node would wait there for five minutes. */
const LEAVE_LOST_NODE = ['not-ready', 'unreachable'].map((state) => ({
  key: `node.kubernetes.io/${state}`,
  operator: 'Exists',
  effect: 'NoExecute',
  tolerationSeconds: 10,
}));

/** The whole isolation of a pod. It holds no argument, variable or file of the subject's: whoever may list pods reads it. */
export function podSpec(request: PodRequest, placement: Placement): V1PodSpec {
  const { node_selector, tolerations, runtime_class, image_pull_secrets } = placement.config;
  const inMemory = (name: string): V1Volume => ({ name, emptyDir: { medium: 'Memory' } });
  return {
    restartPolicy: 'Never',
    terminationGracePeriodSeconds: 1,
    automountServiceAccountToken: false,
    enableServiceLinks: false,
    hostname: POD_HOSTNAME.exec(request.peers?.hostname ?? '')?.[0] ?? 'dogfood',
    // A forwarder has no capabilities, and must listen on whatever port a service does.
    securityContext: request.peers && { sysctls: [{ name: 'net.ipv4.ip_unprivileged_port_start', value: '0' }] },
    nodeSelector: { 'kubernetes.io/arch': placement.arch, ...node_selector },
    tolerations: [...(tolerations ?? []), ...LEAVE_LOST_NODE],
    runtimeClassName: runtime_class,
    imagePullSecrets: image_pull_secrets?.map((name) => ({ name })),
    containers: [helperContainer(request, placement), sandboxContainer(request, placement)],
    volumes: [
      { name: 'data', emptyDir: {} },
      inMemory('tools'),
      ...temporaryFolders(request).map((_target, index) => inMemory(`temporary-${index}`)),
    ],
  };
}

const UNITS: Record<string, number> = {
  m: 1e-3,
  k: 1e3,
  M: 1e6,
  G: 1e9,
  T: 1e12,
  Ki: 2 ** 10,
  Mi: 2 ** 20,
  Gi: 2 ** 30,
};

function quantity(text: string | undefined): number | null {
  return text === undefined ? null : Number.parseFloat(text) * (UNITS[text.replace(/^[\d.]+/, '')] ?? 1);
}

/** The confinement of a pod as the cluster admitted it, which a webhook may have changed. `pids` is measured. */
export function isolationOf({ metadata, spec }: V1Pod, pids: number | null): Isolation {
  const {
    securityContext = {},
    resources,
    volumeMounts = [],
  } = spec?.containers.find(({ name }) => name === 'sandbox') ?? {};
  const { runAsUser, runAsGroup, capabilities, seccompProfile, procMount } = securityContext;
  const typeOf = (volume: string): string => {
    const { name: _, ...source } = spec?.volumes?.find(({ name }) => name === volume) ?? {};
    return Object.keys(source).join();
  };
  const shared = { pid: spec?.hostPID, ipc: spec?.hostIPC, network: spec?.hostNetwork };
  return {
    user: `${runAsUser}:${runAsGroup}`,
    privileged: securityContext.privileged ?? false,
    cap_drop: capabilities?.drop ?? [],
    cap_add: capabilities?.add ?? [],
    no_new_privileges: securityContext.allowPrivilegeEscalation === false,
    seccomp: ({ RuntimeDefault: 'default', Localhost: 'custom' } as const)[seccompProfile?.type ?? ''] ?? 'unconfined',
    proc_masked: procMount !== 'Unmasked',
    read_only_root: securityContext.readOnlyRootFilesystem ?? false,
    init: true,
    pids,
    memory: quantity(resources?.limits?.memory),
    cpus: quantity(resources?.limits?.cpu),
    network: metadata?.labels?.[LABEL.network] ?? 'bridge',
    host_namespaces: Object.entries(shared).flatMap(([name, isShared]) => (isShared ? name : [])),
    mounts: volumeMounts.map(({ name, mountPath, readOnly }) => ({
      target: mountPath,
      type: typeOf(name),
      writable: !readOnly,
    })),
    backend: 'kubernetes',
    node: spec?.nodeName,
  };
}
