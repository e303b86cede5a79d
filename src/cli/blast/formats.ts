import ms from 'ms';
import type { BlastReport } from '../../rules/blast/blast.ts';
import { describeFinding, describePath, grouped } from '../../rules/blast/describe.ts';
import { type Finding, HEADINGS } from '../../rules/blast/finding.ts';
import { VERSION } from '../../wire/version.ts';

export function asText({ agent, intents, findings }: BlastReport): string {
  if (intents.length === 0)
    return `${agent} takes part in no intent that a principal opens, so it can do nothing.`;
  const lines = [`If ${agent} is hostile:`];
  for (const { name, topology, caps, ttlMs } of intents) {
    const counts = `depth ${caps.depth}, ${caps.fanOut} peers, ${caps.changes} changes, ${caps.messages} messages`;
    lines.push('', `In ${name} (${topology}), within ${counts} and ${ms(ttlMs)} a session`);
    for (const [kind, heading] of Object.entries(HEADINGS)) {
      const found = findings.filter((finding) => finding.intent === name && finding.kind === kind);
      if (found.length === 0 && kind === 'tell') continue;
      lines.push(`  ${heading}${found.length === 0 ? ': nothing' : ''}`);
      for (const finding of grouped(found)) {
        lines.push(`    ${describeFinding(finding)}`);
        if (finding.path.length > 0) lines.push(`        by way of ${describePath(finding.path)}`);
      }
    }
  }
  return lines.join('\n');
}

/** Mermaid reads `#35;` as that character, and nothing else in a label means anything to it then. */
function mermaidText(text: string): string {
  return `"${text.replace(/[^A-Za-z0-9 .,_/-]/gu, (character) => `#${character.codePointAt(0)};`)}"`;
}

export function asMermaid({ agent, findings }: BlastReport): string {
  const ids = new Map([[agent, 'n0']]);
  const idOf = (name: string): string => ids.get(name) ?? (ids.set(name, `n${ids.size}`).get(name) as string);
  const edges = new Set<string>();
  for (const { kind, by, target, resource = target, through, path } of findings) {
    for (const { from, to, how } of path) edges.add(`${idOf(from)} ==>|${mermaidText(how)}| ${idOf(to)}`);
    const words = mermaidText(through ? `${kind}, by ${through.way}` : kind);
    edges.add(`${idOf(by)} ${through ? '-.->' : '-->'}|${words}| ${idOf(resource)}`);
  }
  const nodes = [...ids].map(([name, id]) => `${id}[${mermaidText(name)}]`);
  return ['flowchart LR', ...nodes, ...edges, 'style n0 stroke:#d33,stroke-width:3px'].join('\n  ');
}

export interface Locator {
  readonly file: string;
  lineOf(finding: Finding): number;
}

export function asSarif(reports: readonly BlastReport[], { file, lineOf }: Locator): object {
  // In a SARIF message, brackets make a link and braces a placeholder.
  const plain = (text: string): string => text.replace(/[\\[\]]/g, '\\$&').replace(/[{}]/g, '$&$&');
  const results = reports.flatMap(({ agent, findings }) =>
    findings.map((finding) => {
      const way = finding.path.length > 0 ? ` By way of ${describePath(finding.path)}.` : '';
      const uri = file.split(/[/\\]/).map(encodeURIComponent).join('/');
      return {
        ruleId: finding.kind,
        level: !finding.through && ['change', 'leak'].includes(finding.kind) ? 'warning' : 'note',
        message: {
          text: plain(`If ${agent} is hostile, in ${finding.intent} ${describeFinding(finding)}.${way}`),
        },
        locations: [
          { physicalLocation: { artifactLocation: { uri }, region: { startLine: lineOf(finding) } } },
        ],
      };
    }),
  );
  const rules = Object.entries(HEADINGS).map(([id, verb]) => ({
    id,
    shortDescription: { text: `What a hostile agent can ${verb.toLowerCase()}` },
  }));
  return {
    version: '2.1.0',
    runs: [{ tool: { driver: { name: 'Firebreak', version: VERSION, rules } }, results }],
  };
}
