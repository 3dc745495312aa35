import { expect, test } from 'vitest';
import { removeLeftovers } from '../../../src/sandbox/leftovers.js';

const volume = { kind: 'volume', id: 'v', owner: 'dead' };
const container = { kind: 'container', id: 'c', owner: 'dead' };
const others = { kind: 'container', id: 'o', owner: 'alive' };
const isDead = ({ owner }) => owner === 'dead';

test('a container that appears after the listing goes too, with the volume that it holds', async () => {
  const listings = [
    [volume, others],
    [container, volume, others],
  ];
  const removed = [];
  const removeResources = async (resources) => {
    if (!resources.includes(container)) throw new Error('volume is in use');
    removed.push(...resources);
  };
  const backend = { listResources: async () => listings.shift(), removeResources };
  expect(await removeLeftovers(backend, isDead)).toEqual([volume, container]);
  expect(removed).toEqual([container, volume]);
});

test('a refusal that lasts is thrown', async () => {
  const backend = { listResources: async () => [volume], removeResources: () => Promise.reject(new Error('refused')) };
  await expect(removeLeftovers(backend, isDead)).rejects.toThrow('refused');
});
