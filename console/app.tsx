import { type ReactElement, useState } from 'react';
import type { BlastView, MeshGraph } from '../src/protocols/overview.ts';
import { useAnswer, useLiveState } from './api.ts';
import icon from './icon.svg';
import { Mesh } from './mesh.tsx';
import { AgentPanel } from './panels/agent.tsx';
import { ApprovalsPanel } from './panels/approvals.tsx';
import { AuditPanel } from './panels/audit.tsx';
import { RefusalsPanel } from './panels/refusals.tsx';
import { SessionsPanel } from './panels/sessions.tsx';
import { isStopped, Problem, StopButton } from './parts.tsx';

const TABS = ['Refusals', 'Approvals', 'Sessions', 'Blast', 'Audit'] as const;

export function App(): ReactElement {
  const { value: state, error } = useLiveState();
  const [tab, setTab] = useState<(typeof TABS)[number]>('Refusals');
  const [agent, setAgent] = useState<string>();
  const { value: graph } = useAnswer<MeshGraph>('graph', state && {}, state?.policy);
  const blast = useAnswer<BlastView>(
    'blast',
    tab === 'Blast' && agent ? { agent } : undefined,
    state?.policy,
  );
  if (!state || !graph) return <Problem text={error} />;

  const choose = (name: string): void => {
    setAgent(name);
    setTab('Blast');
  };
  const refusals = state.events.filter(({ outcome }) => outcome === 'refused' || outcome === 'withheld');
  const counts: Partial<Record<string, number>> = {
    Refusals: refusals.length,
    Approvals: state.approvals.length,
  };
  const status = isStopped(state.stops.all) ? `halted by ${state.stops.all?.by}` : undefined;
  return (
    <>
      <header>
        <img src={icon} alt="" width={20} height={20} />
        <h1>Firebreak</h1>
        <span role="status" className={`chip ${error || status ? 'refused' : 'allowed'}`}>
          {error ? 'no connection' : (status ?? 'running')}
        </span>
        <span className="grow" />
        <span className="muted">Acting as {graph.principal}</span>
        <StopButton what="everything" stop={state.stops.all} input={{}} />
      </header>
      <main>
        <aside>
          <nav aria-label="Views">
            {TABS.map((name) => (
              <button type="button" key={name} aria-pressed={name === tab} onClick={() => setTab(name)}>
                {name} {Boolean(counts[name]) && <span className="count">{counts[name]}</span>}
              </button>
            ))}
          </nav>
          <section className="panel" aria-label={tab}>
            <Problem text={error} />
            {tab === 'Refusals' && <RefusalsPanel events={refusals} />}
            {tab === 'Approvals' && <ApprovalsPanel approvals={state.approvals} />}
            {tab === 'Sessions' && <SessionsPanel state={state} />}
            {tab === 'Blast' && <AgentPanel state={state} agent={agent} blast={blast} choose={choose} />}
            {tab === 'Audit' && <AuditPanel size={state.size} />}
          </section>
        </aside>
        <Mesh graph={graph} state={state} blast={blast.value} choose={choose} />
      </main>
    </>
  );
}
