/** A `fault` is a way around the gateway that is open now. A `caution` rests on something that cannot be checked here. */
export interface Symptom {
  readonly severity: 'fault' | 'caution';
  readonly check: 'bypass' | 'authentication' | 'keys' | 'sandbox' | 'clock' | 'drift' | 'reach' | 'claims';
  readonly cause: string;
  readonly cure: string;
}

export function fault(check: Symptom['check'], cause: string, cure: string): Symptom {
  return { severity: 'fault', check, cause, cure };
}

export function caution(check: Symptom['check'], cause: string, cure: string): Symptom {
  return { severity: 'caution', check, cause, cure };
}
