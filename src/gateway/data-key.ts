import type { Store } from '../store/store.ts';
import type { DataKey } from '../wire/at-rest.ts';
import { Refusal } from '../wire/refusal.ts';
import { rows } from './rows.ts';

/** Every store that has been served holds these rows, so they tell whether this key is the store's. */
export async function refuseOtherDataKey(store: Store, dataKey: DataKey): Promise<void> {
  for (const [key, { value }] of await store.read([rows.policy, rows.tree])) {
    try {
      dataKey.decrypt(value, key);
    } catch {
      const remedy = 'Put back the `data` key that it was made with, or name another store.';
      throw new Refusal('no_key', 'The store does not open with this data key.', remedy);
    }
  }
}
