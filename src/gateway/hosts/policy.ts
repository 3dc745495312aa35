import { BlockList, isIP } from 'node:net';
import { bareHost, portOf } from '../http.js';

const DEFAULT_PORTS = [80, 443];
/** Names that no public DNS serves, and that therefore stand for a private address on purpose. */
const PRIVATE_NAME = /^[^.]+$|\.(localhost|local|internal|lan|home\.arpa)$/;

/** Cloud machines get their credentials from these, so only the address itself opens one. */
const METADATA = ['169.254.0.0/16', 'fe80::/10', '100.100.100.200/32', 'fd00:ec2::/32'];
const PRIVATE = [
  ...['0.0.0.0/8', '10.0.0.0/8', '100.64.0.0/10', '127.0.0.0/8', '172.16.0.0/12', '192.0.0.0/24', '192.168.0.0/16'],
  ...['198.18.0.0/15', '224.0.0.0/3', '::/96', '64:ff9b:1::/48', '2002::/16', 'fc00::/7', 'fec0::/10', 'ff00::/8'],
];

function blockList(ranges: string[]): BlockList {
  const list = new BlockList();
  for (const [address = '', bits] of ranges.map((range) => range.split('/'))) {
    list.addSubnet(address, Number(bits), isIP(address) === 6 ? 'ipv6' : 'ipv4');
    // NAT64 spells an IPv4 address this way. The list knows the ::ffff: spelling itself.
    if (isIP(address) === 4) list.addSubnet(`64:ff9b::${address}`, 96 + Number(bits), 'ipv6');
  }
  return list;
}

interface Rule {
  host: string;
  subdomains: boolean;
  ports: number[];
}

function parseRule(entry: string): Rule {
  const port = /:(\d+)$/.exec(entry)?.[1];
  return {
    host: bareHost(new URL(`http://${entry.replace(/^\*\./, '')}`)),
    subdomains: entry.startsWith('*.'),
    ports: port ? [Number(port)] : DEFAULT_PORTS,
  };
}

/** Decides which hosts the subject may reach. */
export class HostPolicy {
  readonly #rules: Rule[];
  readonly #metadata = blockList(METADATA);
  readonly #private = blockList(PRIVATE);

  constructor(allowed: string[]) {
    this.#rules = allowed.map(parseRule);
  }

  /** Whether a host is allowed under exactly this name, on any port. */
  names(host: string): boolean {
    return this.#rules.some((rule) => rule.host === host && !rule.subdomains);
  }

  allows(url: URL): boolean {
    const asked = bareHost(url);
    return this.#rules.some(
      ({ host, subdomains, ports }) =>
        (subdomains ? !isIP(asked) && asked.endsWith(`.${host}`) : asked === host) && ports.includes(portOf(url)),
    );
  }

  /** Whether an allowed name may lead to this address. */
  mayResolveTo(name: string, address: string): boolean {
    const [plain = ''] = address.split('%');
    const family = isIP(plain) === 6 ? 'ipv6' : 'ipv4';
    if (!isIP(plain) || this.#metadata.check(plain, family)) return false;
    return PRIVATE_NAME.test(name) || !this.#private.check(plain, family);
  }
}
