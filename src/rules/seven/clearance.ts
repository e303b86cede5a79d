import { Refusal } from '../../wire/refusal.ts';
import { clears, describeSecrecy, type Secrecy } from '../label.ts';
import type { Situation } from '../situation.ts';

/** Rule 4. Data reaches a reader, or leaves through a tool, only where the clearance covers it. */
export function secretsFlowUp(situation: Situation): Refusal | undefined {
  if (situation.kind === 'follow' || situation.kind === 'post') return undefined;
  if (situation.kind !== 'call') {
    const { reader, label, missed } = situation.showing;
    // Content that misses its contract goes nowhere, and rule 5 says why.
    const passes = missed !== undefined || clears(reader.clearance, label);
    return passes ? undefined : notCleared(label, reader.name, reader.clearance);
  }
  const { tool, read, changed, sentLabel } = situation;
  const destinations = tool.operation === 'fetch' ? read : changed;
  const uncleared = destinations.find((resource) => !clears(resource.label, sentLabel));
  return uncleared && notCleared(sentLabel, uncleared.name, uncleared.label);
}

function notCleared(data: Secrecy, destination: string, clearance: Secrecy): Refusal {
  return new Refusal(
    'not_cleared',
    `The data is ${describeSecrecy(data)}, and ${destination} is cleared for ${describeSecrecy(clearance)}.`,
    'Use a destination that is cleared for it.',
  );
}
