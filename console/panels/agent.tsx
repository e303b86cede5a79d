import type { ReactElement } from 'react';
import type { BlastView, ConsoleState } from '../../src/protocols/overview.ts';
import { HEADINGS, keyOf } from '../../src/rules/blast/finding.ts';
import { visible } from '../../src/wire/visible.ts';
import type { Asked } from '../api.ts';
import { Problem, StopButton } from '../parts.tsx';

const MOST_SHOWN = 50;

interface Props {
  state: ConsoleState;
  agent: string | undefined;
  blast: Asked<BlastView>;
  choose(agent: string): void;
}

export function AgentPanel({ state, agent, blast: { value, error }, choose }: Props): ReactElement {
  return (
    <div className="details">
      <div className="actions">
        <label className="grow">
          If this agent is hostile{' '}
          <select value={agent ?? ''} onChange={({ target }) => choose(target.value)}>
            <option value="" disabled>
              choose one
            </option>
            {state.labels.map((label) => (
              <option key={label.agent}>{label.agent}</option>
            ))}
          </select>
        </label>
        {agent && <StopButton what="it" stop={state.stops.agents?.[agent]} input={{ agent }} />}
      </div>
      <Problem text={error} />
      {value?.intents.map(({ name, topology, caps }) => (
        <p key={name} className="muted">
          In {name} ({topology}): at most {caps.changes} changes and {caps.messages} messages a session.
        </p>
      ))}
      {value &&
        Object.entries(HEADINGS).map(([kind, heading]) => (
          <Findings
            key={kind}
            heading={heading}
            findings={value.lines.filter((finding) => finding.kind === kind)}
          />
        ))}
    </div>
  );
}

function Findings({ heading, findings }: { heading: string; findings: BlastView['lines'] }): ReactElement {
  return (
    <>
      <h3>
        {heading}
        {findings.length === 0 && ': nothing'}
      </h3>
      <ul className="findings">
        {findings.slice(0, MOST_SHOWN).map((finding) => (
          <li key={keyOf(finding)} className={finding.through?.way === 'approval' ? 'muted' : undefined}>
            {visible(finding.text)}
            {finding.path.length > 0 && <small>{visible(finding.pathText)}</small>}
          </li>
        ))}
        {findings.length > MOST_SHOWN && (
          <li className="muted">
            {findings.length - MOST_SHOWN} more: see <code>firebreak blast</code>
          </li>
        )}
      </ul>
    </>
  );
}
