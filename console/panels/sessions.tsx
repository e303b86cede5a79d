import type { ReactElement, ReactNode } from 'react';
import type { LabelView, SessionDetail } from '../../src/protocols/admin.ts';
import type { ConsoleState } from '../../src/protocols/overview.ts';
import { useAnswer } from '../api.ts';
import { LabelChips, Problem, Row, StopButton, Time } from '../parts.tsx';

type Detail = SessionDetail & { readonly labels: readonly LabelView[] };

export function SessionsPanel({ state: { sessions, events } }: { state: ConsoleState }): ReactElement {
  if (sessions.length === 0) return <p className="empty">No session has been opened.</p>;
  return (
    <>
      {sessions.map(({ id, intent, principal, state, openedAt }) => (
        <Row
          key={id}
          summary={
            <span className="line">
              <Time at={Date.parse(openedAt)} />
              <span className="grow">
                {intent}, for {principal}
              </span>
              <span
                className={`chip ${{ open: 'allowed', halted: 'refused', paused: 'withheld', closed: '', expired: '' }[state]}`}
              >
                {state}
              </span>
            </span>
          }
        >
          <Session id={id} version={events.find(({ session }) => session === id)?.position} />
        </Row>
      ))}
    </>
  );
}

function Session({ id, version }: { id: string; version: number | undefined }): ReactNode {
  const { value, error } = useAnswer<Detail>('session', { id }, version);
  if (!value) return <Problem text={error} />;
  const { used, caps, grants, peers, stops, expiresAt } = value;
  const budgets = {
    Changes: [used.changes, caps.changes],
    Messages: [used.messages, caps.messages],
    Depth: [Math.max(0, ...grants.map(({ depth }) => depth)), caps.depth],
    Peers: [Math.max(0, ...Object.values(peers).map(({ length }) => length)), caps.fanOut],
  };
  return (
    <>
      <p className="muted">
        <code>{id}</code>, until <Time at={Date.parse(expiresAt)} />
      </p>
      {Object.entries(budgets).map(([name, [spent, cap]]) => (
        <label className="budget" key={name}>
          {name} <meter value={spent} max={cap} /> {spent} of {cap}
        </label>
      ))}
      <h3>Grants</h3>
      <Grants session={value} parent={undefined} />
      <div className="actions">
        <StopButton what="this session" stop={stops.all} input={{ session: id }} />
      </div>
    </>
  );
}

function Grants({ session, parent }: { session: Detail; parent: string | undefined }): ReactElement {
  return (
    <ul className="tree">
      {session.grants
        .filter((grant) => grant.parent === parent)
        .map(({ id, holder }) => (
          <li key={id}>
            <b>{holder}</b>{' '}
            {session.labels.map(
              (label) => label.agent === holder && <LabelChips key={holder} label={label} />,
            )}
            <Grants session={session} parent={id} />
          </li>
        ))}
    </ul>
  );
}
