import protobuf from 'protobufjs';

// The fields that we use, from BuildKit's control.proto, auth.proto, secrets.proto and ssh.proto,
// fsutil's wire.proto and stat.proto, and gRPC's health.proto.
const { root } = protobuf.parse(`
  syntax = "proto3";
  message Solve {
    string ref = 1; string exporter = 3; map<string, string> exporterAttrs = 4; string session = 5; string frontend = 6;
    map<string, string> frontendAttrs = 7; CacheOptions cache = 8; repeated Exporter exporters = 13;
  }
  message CacheOptions {}
  message Exporter { string type = 1; map<string, string> attrs = 2; }
  message StatusRequest { string ref = 1; }
  message Status { repeated Vertex vertexes = 1; repeated Log logs = 3; }
  message Vertex { string digest = 1; string name = 3; bool cached = 4; Timestamp started = 5; string error = 7; }
  message Timestamp {}
  message Log { string vertex = 1; bytes message = 4; }
  message Packet { int32 type = 1; Stat stat = 2; uint32 id = 3; bytes data = 4; }
  message Stat { string path = 1; uint32 mode = 2; int64 size = 5; int64 mtime = 6; string link = 7; }
  message CredentialsRequest { string host = 1; }
  message Credentials { string username = 1; string secret = 2; }
  message MountRequest { string id = 1; }
  message Bytes { bytes data = 1; }
  message Health { int32 status = 1; }
`);

type Attrs = Record<string, string>;

export interface Messages {
  Solve: Record<'ref' | 'exporter' | 'session' | 'frontend', string> &
    Record<'exporterAttrs' | 'frontendAttrs', Attrs> & { cache: object; exporters: { type: string; attrs: Attrs }[] };
  StatusRequest: { ref: string };
  Status: {
    vertexes: { digest: string; name: string; cached: boolean; started: object | null; error: string }[];
    logs: { vertex: string; message: Uint8Array }[];
  };
  Packet: { type: number; stat: object; id: number; data: Buffer };
  CredentialsRequest: { host: string };
  Credentials: { username: string; secret: string };
  MountRequest: { id: string };
  Bytes: { data: Buffer };
  Health: { status: number };
}

export function encode<Name extends keyof Messages>(name: Name, message: Partial<Messages[Name]>): Uint8Array {
  return root.lookupType(name).encode(message).finish();
}

/** An absent field reads as zero or empty. */
export function decode<Name extends keyof Messages>(name: Name, bytes: Buffer): Messages[Name] {
  return root.lookupType(name).decode(bytes) as unknown as Messages[Name];
}
