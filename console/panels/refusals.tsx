import type { ReactElement, ReactNode } from 'react';
import type { Event, Explanation, Trace } from '../../src/protocols/insight.ts';
import { visible } from '../../src/wire/visible.ts';
import { useAnswer } from '../api.ts';
import { EventLine, Problem, Provenance, Row } from '../parts.tsx';

export function RefusalsPanel({ events }: { events: readonly Event[] }): ReactElement {
  if (events.length === 0)
    return <p className="empty">Nothing has been refused lately. Audit has the whole record.</p>;
  return <EventList events={events} />;
}

export function EventList({ events }: { events: readonly Event[] }): ReactElement {
  return (
    <>
      {events.map((event) => (
        <Row key={event.position} summary={<EventLine event={event} />}>
          <Explained id={String(event.position)} />
        </Row>
      ))}
    </>
  );
}

function Explained({ id }: { id: string }): ReactNode {
  const { value, error } = useAnswer<Explanation>('explain', { id });
  if (!value) return <Problem text={error} />;
  const { refusal, rules, provenance } = value;
  return (
    <>
      {refusal && (
        <p>
          {visible(refusal.reason)} <span className="muted">{visible(refusal.remedy)}</span>
        </p>
      )}
      <span className="chips">
        {rules.map(({ rule, objection }) => (
          <span key={rule} className={`chip ${objection ? 'refused' : ''}`}>
            {objection ? '✕' : '✓'} {rule}
          </span>
        ))}
      </span>
      {rules.map(
        ({ rule, objection, field, line }) =>
          objection &&
          field && (
            <p key={rule} className="muted">
              {rule}: policy line {line}, <code>{field}</code>
            </p>
          ),
      )}
      <Provenance steps={provenance} />
      <Row summary={`Trace event ${id}`}>
        <Traced id={id} />
      </Row>
    </>
  );
}

function Traced({ id }: { id: string }): ReactNode {
  const { value, error } = useAnswer<Trace>('trace', { id });
  if (!value) return <Problem text={error} />;
  return (
    <ol className="timeline">
      {[...value.custody, value.origin, ...value.influenced].map((event) => (
        <li key={event.position} aria-current={event === value.origin}>
          <EventLine event={event} />
        </li>
      ))}
    </ol>
  );
}
