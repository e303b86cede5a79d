import type { ReferenceView } from '../../../protocols/admin.ts';
import { keys, type Reference } from '../../../rules/state.ts';
import { jsonResponse } from '../../../transport/message.ts';
import { rows } from '../../rows.ts';
import type { Handle } from '../door.ts';
import { runCommand } from './input.ts';

export const readReference: Handle = async (visit) => {
  const [session = '', reference = ''] = visit.captures;
  const { extra } = await runCommand(
    visit,
    { kind: 'read', session, reference },
    (draft) => draft.get(keys.reference(session, reference)) as Reference,
  );
  const text = (await visit.services.reader.fetch(rows.content(session, reference))) ?? '';
  return jsonResponse({ source: extra.source, label: extra.label, text } satisfies ReferenceView);
};
