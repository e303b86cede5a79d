import { envelopeRow } from '../parts/envelopes.ts';
import type { Row } from '../row.ts';

export const row: Row = envelopeRow('HS256', 4);
