import { stringify } from 'smol-toml';
import { BASE_IMAGE } from '../../support/cli.js';

export const GRANT = ['--allow-environments'];

/** Debian with neither Node nor Python, nor the libraries that only they need. */
export const BARE = `FROM ${BASE_IMAGE}
RUN rm -r /usr/local/bin/* /usr/bin/python3* /usr/lib/python3* /usr/lib/*/libstdc++* /usr/lib/*/libexpat* /usr/lib/*/libsqlite3*
`;

/** The files of a fixture called `name`, for `tempFolder`. */
export function fixtureFiles(name, dockerfile, { environment = {}, ...settings } = {}, files = {}) {
  const toml = stringify({ ...settings, environment: { dockerfile: 'environment/Dockerfile', ...environment } });
  const all = { 'fixture.toml': toml, 'environment/Dockerfile': dockerfile, ...files };
  return Object.fromEntries(Object.entries(all).map(([path, text]) => [`${name}/${path}`, text]));
}

export function codes(notes) {
  return notes.map(({ code }) => code);
}
