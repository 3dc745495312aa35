// Usage: node relay.mjs PORT
// Listens on the loopback that it shares with the subject, and carries each connection to the launcher
// as an HTTP/2 stream over its own stdin and stdout. It holds no key and decides nothing.
import { connect } from 'node:http2';
import { createServer } from 'node:net';
import { Duplex } from 'node:stream';

const MIB = 1024 * 1024;
const MOST_CONNECTIONS = 256;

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
 * @param {import('node:net').Socket} socket
 * @param {import('node:http2').ClientHttp2Session} link
 * @returns {void}
 */
function carry(socket, link) {
  const stream = link.request({ ':method': 'CONNECT', ':authority': 'gateway' });
  socket.pipe(stream).pipe(socket);
  // A stream is ended, never reset: HTTP/2 takes a burst of resets for an attack, and would drop the whole link.
  socket.on('error', () => {}).on('close', () => stream.unpipe(socket).end().resume());
  stream.on('error', () => {}).on('close', () => socket.end(() => socket.destroy()));
}

const server = createServer({ noDelay: true });
server.maxConnections = MOST_CONNECTIONS;
// The launcher takes the link's first bytes as the sign that the port is open.
server.listen(Number(process.argv[2]), '127.0.0.1', () => {
  const link = openLink();
  server.on('connection', (socket) => carry(socket, link));
});
