import { normalized } from './unicode.ts';

/** Parsers differ: some take `task_id` or `TaskID` for `taskId`. This is what all of those share. */
export function foldName(name: string): string {
  return normalized(name, 'NFKC').toLowerCase().replaceAll('_', '');
}
