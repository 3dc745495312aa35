import { describe } from 'vitest';
import { sandboxContract } from '../../engine/contract/sandbox-contract.js';
import { IMAGE, inProcessBackend } from '../../support/in-process/backend.js';

describe('the in-process back end', () => {
  sandboxContract(async () => ({ backend: inProcessBackend(), image: IMAGE }));
});
