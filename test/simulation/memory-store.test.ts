import { storeContract } from '../support/store-contract.ts';
import { MemoryDatabase, MemoryStore } from './memory-store.ts';

storeContract("the simulation's store", async () => {
  const database = new MemoryDatabase();
  return async () => new MemoryStore(database);
});
