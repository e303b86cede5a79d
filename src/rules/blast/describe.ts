import { describeSecrecy } from '../label.ts';
import { describePermit } from '../scope.ts';
import type { Finding, Hop, Through } from './finding.ts';

export function describeFinding(finding: Finding): string {
  const { through, permits = [], after = [] } = finding;
  const bounds = permits.filter((layer) => layer.every((permit) => Object.keys(permit).length > 0));
  return [
    describeDeed(finding),
    ...bounds.map((layer) => `within ${layer.map(describePermit).join(' or ')}`),
    ...after.map((evidence) => `after ${evidence}`),
    ...(through ? [describeThrough(through)] : []),
  ].join(', ');
}

function describeDeed({ kind, by, target, resource, data }: Finding): string {
  const secrecy = data && describeSecrecy(data);
  switch (kind) {
    case 'call':
      return `${by} gives work to ${target}`;
    case 'tell':
      return `${by} steers ${target}`;
    case 'read':
      return `${by} reads ${resource} (${secrecy}) with ${target}`;
    case 'change':
      return `${by} changes ${resource} with ${target}`;
    case 'leak':
      return `${by} sends ${secrecy} data to ${resource === undefined ? target : `${resource} with ${target}`}`;
  }
}

function describeThrough(through: Through): string {
  if (through.way !== 'contract')
    return through.way === 'approval' ? 'only with an approval' : 'unread, by reference';
  const rate = through.perDay === undefined ? '' : `, ${through.perDay} times a day`;
  return `through the contract ${through.name} (${through.bits} bit${through.bits === 1 ? '' : 's'}${rate})`;
}

export function describePath(path: readonly Hop[]): string {
  return [path[0]?.from, ...path.map(({ how, to }) => `─${how}→ ${to}`)].join(' ');
}

/** For reading: findings that differ only in their tool or callee become one, and those that need an approval come last. */
export function grouped<T extends Finding>(findings: readonly T[]): T[] {
  const groups = new Map<string, T>();
  for (const finding of findings) {
    const key = JSON.stringify({ ...finding, target: undefined });
    const known = groups.get(key);
    groups.set(key, known ? { ...known, target: `${known.target}, ${finding.target}` } : finding);
  }
  const needsApproval = ({ through }: T): number => Number(through?.way === 'approval');
  return [...groups.values()].sort((a, b) => needsApproval(a) - needsApproval(b));
}
