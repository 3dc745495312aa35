import { expect, test, vi } from 'vitest';
import { correctedBases } from '../../../src/image/build/bases.js';

// No frontend image can be made offline, so the engine here is a stand-in.

test('a frontend that the builder took from its registry is pulled, and the build is then tried again', async () => {
  const image = { id: 'sha256:old', registryDigests: [] };
  const images = { inspect: async () => image, pull: vi.fn() };
  const source = { bases: [{ reference: 'docker/dockerfile:1', role: 'syntax', image }] };
  const correct = (digest) =>
    correctedBases(images, source, [{ reference: 'docker.io/docker/dockerfile:1', digest }], {});
  expect(await correct('sha256:old')).toBeUndefined();
  expect(images.pull).not.toHaveBeenCalled();
  await expect(correct('sha256:new')).rejects.toMatchObject({ code: 'file_changed' });
  expect(images.pull).toHaveBeenCalledWith('docker/dockerfile:1', expect.anything());
});
