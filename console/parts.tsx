import { type ReactElement, type ReactNode, useState } from 'react';
import type { Event } from '../src/protocols/insight.ts';
import type { Label } from '../src/rules/label.ts';
import type { Step } from '../src/rules/provenance.ts';
import type { Stop } from '../src/rules/state.ts';
import { visible } from '../src/wire/visible.ts';
import { ask } from './api.ts';

export function Problem({ text }: { text: string | undefined }): ReactNode {
  return (
    text && (
      <p className="problem" role="alert">
        {visible(text)}
      </p>
    )
  );
}

export function LabelChips({ label }: { label: Label }): ReactElement {
  return (
    <span className="chips">
      <span className={`chip ${label.trust}`}>{label.trust} trust</span>
      {[label.tier, ...label.tags].map((part) => (
        <span className="chip" key={part}>
          {visible(part)}
        </span>
      ))}
    </span>
  );
}

export function Time({ at }: { at: number }): ReactElement {
  const date = new Date(at);
  return (
    <time dateTime={date.toISOString()} title={date.toISOString()}>
      {date.toLocaleTimeString('en-GB')}
    </time>
  );
}

export function EventLine({ event }: { event: Event }): ReactElement {
  const { kind, actor, target = '', outcome, code, time, paths = [] } = event;
  const isWork = kind === 'call' || kind === 'delegate';
  const what = kind === 'answer' ? `${actor} ← ${target}` : `${actor} ${isWork ? '→' : kind} ${target}`;
  return (
    <span className="line">
      <Time at={time} />
      <span className="grow">{visible([what, ...paths].join(' '))}</span>
      <span className={`chip ${outcome}`}>{code ?? outcome}</span>
    </span>
  );
}

export function Provenance({ steps }: { steps: readonly Step[] }): ReactNode {
  return (
    steps.length > 0 && (
      <>
        <h3>Where its label came from</h3>
        <ol className="timeline">
          {steps.map((step) => (
            <li key={JSON.stringify(step)}>
              <b>{step.agent}</b>{' '}
              {step.at === undefined ? 'starts at' : `read from ${step.sources.join(', ')}`}{' '}
              <LabelChips label={step.label} />
            </li>
          ))}
        </ol>
      </>
    )
  );
}

/** A row that opens. Its details are asked for only then. */
export function Row({ summary, children }: { summary: ReactNode; children: ReactNode }): ReactElement {
  const [isOpen, setOpen] = useState(false);
  return (
    <details onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>{summary}</summary>
      {isOpen && <div className="details">{children}</div>}
    </details>
  );
}

interface ActionProps {
  name: string;
  input: Record<string, string | undefined>;
  tone?: 'danger' | 'primary' | undefined;
  children: ReactNode;
}

export function Action({ name, input, tone, children }: ActionProps): ReactElement {
  const [error, setError] = useState<string>();
  const act = (): Promise<void> =>
    ask(name, input).then(
      () => setError(undefined),
      ({ message }: Error) => setError(message),
    );
  return (
    <>
      <button type="button" className={tone} onClick={act}>
        {children}
      </button>
      <Problem text={error} />
    </>
  );
}

export function isStopped(stop: Stop | undefined): boolean {
  return stop !== undefined && (stop.until ?? Number.POSITIVE_INFINITY) > Date.now();
}

export function StopButton({
  what,
  stop,
  input,
}: {
  what: string;
  stop: Stop | undefined;
  input: ActionProps['input'];
}): ReactElement {
  return isStopped(stop) ? (
    <Action name="resume" input={input} tone="primary">
      Resume {what}
    </Action>
  ) : (
    <Action name="halt" input={input} tone="danger">
      Halt {what}
    </Action>
  );
}
