import { type FormEvent, type ReactElement, useState } from 'react';
import type { AuditSearch } from '../../src/protocols/overview.ts';
import type { LogVerdict } from '../../src/wire/verify-log.ts';
import { useAnswer } from '../api.ts';
import { Problem } from '../parts.tsx';
import { EventList } from './refusals.tsx';

export function AuditPanel({ size }: { size: number }): ReactElement {
  const [query, setQuery] = useState({ text: '', before: String(size) });
  const { value, error } = useAnswer<AuditSearch>('search', query);
  const verdict = useAnswer<LogVerdict>('verify', {});
  const search = (event: FormEvent<HTMLFormElement>): void => {
    event.preventDefault();
    setQuery({ text: String(new FormData(event.currentTarget).get('text')), before: String(size) });
  };
  return (
    <>
      <div className="details">
        <form className="actions" onSubmit={search}>
          <input
            className="grow"
            type="search"
            name="text"
            aria-label="Search the audit"
            placeholder="An agent, tool, code or id"
          />
          <button type="submit">Search</button>
        </form>
        {!verdict.value && !verdict.error && <p className="muted">Verifying the log…</p>}
        {verdict.value?.ok && (
          <p>
            <span className="chip allowed">verified</span> {verdict.value.records} records match the signed
            checkpoint.
          </p>
        )}
        <Problem
          text={
            verdict.value?.ok === false
              ? `The log does not verify. ${verdict.value.fault}`
              : (verdict.error ?? error)
          }
        />
      </div>
      {value && <EventList events={value.events} />}
      {value?.events.length === 0 && <p className="empty">No record matches.</p>}
      {value?.before !== undefined && (
        <div className="details">
          <button type="button" onClick={() => setQuery({ ...query, before: String(value.before) })}>
            Older
          </button>
        </div>
      )}
    </>
  );
}
