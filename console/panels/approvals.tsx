import type { ReactElement, ReactNode } from 'react';
import type { ApprovalDetail, ApprovalView } from '../../src/protocols/approvals.ts';
import { visible } from '../../src/wire/visible.ts';
import { useAnswer } from '../api.ts';
import { Action, LabelChips, Problem, Provenance, Row, Time } from '../parts.tsx';

export function ApprovalsPanel({ approvals }: { approvals: readonly ApprovalView[] }): ReactElement {
  if (approvals.length === 0) return <p className="empty">No approval waits.</p>;
  return (
    <>
      {approvals.map(({ id, at, actor, target, label }) => (
        <Row
          key={id}
          summary={
            <span className="line">
              <Time at={at} />
              <span className="grow">
                {actor} → {target}
              </span>
              <LabelChips label={label} />
            </span>
          }
        >
          <Request id={id} />
        </Row>
      ))}
    </>
  );
}

/** The buttons stand below the content, which is never cut or scrolled inside a box. */
function Request({ id }: { id: string }): ReactNode {
  const { value, error } = useAnswer<ApprovalDetail>('approval', { id });
  if (!value) return <Problem text={error} />;
  const { reason = '', content, fingerprint, provenance, carries, approvers } = value;
  return (
    <>
      <p>{visible(reason)}</p>
      <Provenance steps={provenance} />
      {carries.map(({ source, label }) => (
        <p key={source + label.trust + label.tier}>
          It touches {visible(source)} <LabelChips label={label} />
        </p>
      ))}
      <h3>What would be sent</h3>
      {content === undefined ? (
        <p>You are not cleared for it. Ask {approvers.join(' or ')}.</p>
      ) : (
        <pre>{visible(content)}</pre>
      )}
      <div className="actions">
        {content !== undefined && (
          <>
            <Action name="approve" input={{ id, fingerprint }} tone="primary">
              Approve once
            </Action>
            <Action name="approve" input={{ id, fingerprint, scope: 'true' }}>
              All like it, this session
            </Action>
          </>
        )}
        <Action name="deny" input={{ id }} tone="danger">
          Deny
        </Action>
      </div>
    </>
  );
}
