import { constants, openSync, writeSync } from 'node:fs';
import { Socket } from 'node:net';
import { createInterface } from 'node:readline';
import { TOOLS } from './layout.js';

/** An order is lost if the process that reads it is killed at that moment. */
const REPEAT_MS = 20;

export interface Init {
  /** Resolves once it reads orders. */
  started(): Promise<unknown>;
  /** Kills the sandbox's processes. Gives how many the memory limit has killed, unless the container has ended. */
  kill(): Promise<number | null>;
}

/** The other end of docker/container/pod/init.sh. */
export function connectInit(): Init {
  const orders = openSync(`${TOOLS}/orders`, constants.O_RDWR);
  const fd = openSync(`${TOOLS}/answers`, constants.O_RDONLY | constants.O_NONBLOCK);
  const answers = createInterface(new Socket({ fd, writable: false }))[Symbol.asyncIterator]();
  let latest = 0;
  let turn: Promise<number | null> = Promise.resolve(null);

  async function ask(order: number): Promise<number | null> {
    const send = (): number => writeSync(orders, `${order}\n${order}\n`);
    const timer = setInterval(send, REPEAT_MS);
    send();
    let answer = await answers.next();
    while (!answer.done && !answer.value.startsWith(`${order} `)) answer = await answers.next();
    clearInterval(timer);
    return answer.done ? null : Number(answer.value.split(' ')[1]);
  }

  return {
    started: () => (turn = turn.then(() => ask(latest))),
    kill: () => (turn = turn.then(() => ask(++latest))),
  };
}
