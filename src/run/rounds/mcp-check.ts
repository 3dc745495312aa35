// Most agents go on without a server that they cannot reach, and would then fail through no fault of theirs.
import { bareHost, portOf } from '../../core/host/url.js';
import { shellQuote } from '../../core/text/format.js';
import type { HostPolicy } from '../../gateway/hosts/policy.js';
import type { McpServer, McpServers } from '../../record/run/mcp.js';
import { STATE } from '../../sandbox/types.js';

const PATIENCE_S = 60;

const HELLO = JSON.stringify({
  jsonrpc: '2.0',
  id: 1,
  method: 'initialize',
  params: { protocolVersion: '2025-03-26', capabilities: {}, clientInfo: { name: 'dogfood', version: '1' } },
});

/** A server's input stays open until it has answered, since some take the end of it for an order to stop at once. */
const FUNCTIONS = `rm -f "$0"
PATH=${STATE}/bin:$PATH
trap 'rm -f "$0".*' EXIT
fail() { printf 'the MCP server %s %s\\n' "$name" "$1"; exit 1; }
lives() { kill -0 $! 2>/dev/null; }
pause() { left=$((left - 1)) && [ $left -gt 0 ] && sleep 0.1; }
answers() {
  : >"$reply"
  { echo ${shellQuote(HELLO)}; while [ -e "$reply" ]; do sleep 0.1; done; } | env "$@" >>"$reply" 2>"$log" &
  left=${10 * PATIENCE_S} fault=
  until grep -q jsonrpc "$reply"; do lives && pause || break; done
  if lives; then how='gave no answer in ${PATIENCE_S} seconds'; else how='ended without an answer'; fi
  grep -q jsonrpc "$reply" || { fault=$how; tail -n 20 "$log"; }
  rm "$reply"
  left=20
  while lives && pause; do :; done
  if lives; then kill $!; sleep 0.2; kill -9 $! 2>/dev/null; fi
  wait 2>/dev/null
  [ -z "$fault" ] || fail "$fault"
}
listens() {
  command -v bash >/dev/null || return 0
  until=$(($(date +%s) + ${PATIENCE_S}))
  until bash -c ': <>"/dev/tcp/$0/$1"' "$1" "$2" 2>/dev/null; do
    [ "$(date +%s)" -lt $until ] || fail "does not listen at $1:$2"
    sleep 0.2
  done
}
begin() {
  count=$((count + 1)) name=$1
  shift
  reply=$0.$count.reply log=$0.$count.log
  ("$@") >"$0.$count.said" 2>&1 &
  jobs="$jobs $!"
}
finish() {
  count=0 failed=
  for job in $jobs; do
    count=$((count + 1))
    wait "$job" || failed=\${failed:-$count}
  done
  [ -z "$failed" ] || { cat "$0.$failed.said"; exit 1; }
}
count=0 jobs=`;

function checkOf(server: McpServer, proxied: HostPolicy): string[] {
  if (server.type === 'stdio') {
    const variables = Object.entries(server.env ?? {}).map((pair) => pair.join('='));
    return ['answers', ...variables, server.command, ...server.args];
  }
  const url = new URL(server.url);
  return proxied.allows(url) ? [':'] : ['listens', bareHost(url), String(portOf(url))];
}

/** A script that fails unless each server is there, and tries them all at once. It may hold keys, so it deletes its own file. */
export function serverCheck(servers: McpServers, proxied: HostPolicy): string {
  const checks = Object.entries(servers).map(([name, server]) =>
    ['begin', name, ...checkOf(server, proxied)].map(shellQuote).join(' '),
  );
  return [FUNCTIONS, ...checks, 'finish', ''].join('\n');
}
