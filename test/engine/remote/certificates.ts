import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';

function issue(folder, key, certificate, name, ...rest) {
  const fresh = ['req', '-x509', '-days', '2', '-nodes', '-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256'];
  return execa('openssl', [...fresh, '-keyout', key, '-out', certificate, '-subj', `/CN=${name}`, ...rest], {
    cwd: folder,
  });
}

/** Makes an authority, a client's files under the names that Docker expects, and a server's for one address. */
export async function makeCertificates(parent, name, address) {
  const folder = join(parent, name);
  mkdirSync(folder);
  await issue(folder, 'ca.key', 'ca.pem', name);
  const signed = ['-CA', 'ca.pem', '-CAkey', 'ca.key', '-addext', 'basicConstraints=CA:FALSE'];
  await issue(folder, 'key.pem', 'cert.pem', 'client', ...signed);
  await issue(folder, 'server.key', 'server.pem', 'server', ...signed, '-addext', `subjectAltName=IP:${address}`);
  return folder;
}
