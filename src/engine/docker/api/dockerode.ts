import type { Agent } from 'node:http';
import type { Readable } from 'node:stream';
import { inspect, promisify } from 'node:util';
import Dockerode from 'dockerode';

export type Request = Parameters<Dockerode['modem']['dial']>[0];

/** 304 says that it was so already. With one list for all requests, dockerode adds no guess to the engine's words. */
const SUCCESS = { 200: true, 201: true, 204: true, 304: true };

/** The agent makes the connections. If dockerode saw DOCKER_HOST, it would apply TLS files and timeouts of its own. */
export function dockerodeFor(agent: Agent): Dockerode {
  const { DOCKER_HOST } = process.env;
  delete process.env.DOCKER_HOST;
  try {
    return new Dockerode({ agent, socketPath: 'unused' } as Dockerode.DockerOptions);
  } finally {
    if (DOCKER_HOST !== undefined) process.env.DOCKER_HOST = DOCKER_HOST;
  }
}

/** Has dockerode send a request, and gives the reply unread: dockerode would wait for ever on one that is cut off. */
export function sender({ modem }: Dockerode): (request: Request) => Promise<Readable> {
  const dial = promisify(modem.dial.bind(modem));
  return (request) => {
    // With DEBUG set, dockerode prints the headers, which may hold a registry's login.
    const headers = { ...request.headers, [inspect.custom]: () => '[hidden]' };
    return dial({ ...request, headers, isStream: true, statusCodes: SUCCESS }) as Promise<Readable>;
  };
}
