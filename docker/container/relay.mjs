// Usage: node relay.mjs PORT [SOCKET]
// Listens on the loopback that it shares with the subject, and carries each connection to the launcher: through the
// Unix socket if that answers, or else as an HTTP/2 stream over its own stdin and stdout.
// It holds no key and decides nothing.
import { once } from 'node:events';
import { connect } from 'node:http2';
import { createConnection, createServer } from 'node:net';
import { Duplex } from 'node:stream';

const MIB = 1024 * 1024;
/** Each costs the launcher memory. Further ones wait. */
const MOST_CARRIED = 256;
const MOST_OPEN = 4096;
const [port, socketPath = ''] = process.argv.slice(2);

/** @returns {import('node:http2').ClientHttp2Session} */
function openLink() {
  const link = connect('http://launcher', {
    createConnection: () => Duplex.from({ readable: process.stdin, writable: process.stdout }),
    maxSessionMemory: 1024,
    settings: { initialWindowSize: MIB },
  });
  link.on('connect', () => link.setLocalWindowSize(16 * MIB));
  // The launcher is gone, and nothing may outlive it.
  process.stdin.on('end', () => process.exit(0));
  link.on('close', () => process.exit(0));
  return link;
}

/**
 * A socket that was mounted from another kernel, as on Docker Desktop, is there but does not answer.
 * @returns {Promise<boolean>}
 */
async function socketAnswers() {
  try {
    const probe = createConnection(socketPath);
    await once(probe, 'connect');
    probe.destroy();
    return true;
  } catch {
    return false;
  }
}

/** @type {import('node:net').Socket[]} */
const waiting = [];
let carried = 0;

/**
 * @param {() => Duplex} open
 * @returns {void}
 */
function carryWaiting(open) {
  for (const socket of waiting.splice(0, MOST_CARRIED - carried)) {
    const stream = open();
    carried++;
    socket.pipe(stream).pipe(socket);
    // A stream is ended, never reset: HTTP/2 takes a burst of resets for an attack, and would drop the whole link.
    socket.on('close', () => {
      stream.unpipe(socket).end().resume();
      carried--;
      carryWaiting(open);
    });
    stream.on('error', () => {}).on('close', () => socket.end(() => socket.destroy()));
  }
}

const direct = socketPath !== '' && (await socketAnswers());
const server = createServer({ noDelay: true, pauseOnConnect: true });
server.maxConnections = MOST_OPEN;
// The launcher takes the link's first bytes as the sign that the port is open.
server.listen({ port: Number(port), host: '127.0.0.1', backlog: MOST_OPEN }, () => {
  const link = openLink();
  const open = direct
    ? () => createConnection(socketPath)
    : () => link.request({ ':method': 'CONNECT', ':authority': 'gateway' });
  server.on('connection', (socket) => {
    waiting.push(socket.on('error', () => {}));
    carryWaiting(open);
  });
});
