import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, relative, sep } from 'node:path';

/** Enforces the layering that docs/architecture.md describes. Takes the source folder as its argument. */

const LAYERS = [
  'wire',
  'rules',
  'protocols',
  'keys',
  'store',
  'transport',
  'sandbox',
  'gateway',
  'client',
  'embedded',
  'cli',
];
const PURE_LAYERS = ['wire', 'rules', 'protocols'];
/** The second only loads libsodium. */
const PURE_MODULES = ['node:crypto', 'node:module'];
const IMPORT = /(?:\bfrom|\bimport\s*\(?)\s*'([^']+)'/g;

/** What may be written only in the files named. */
const RESERVED: readonly { what: string; pattern: RegExp; only: RegExp }[] = [
  { what: 'commits to the store', pattern: /store\.commit\(/, only: /^(store\/|gateway\/ledger\.ts)/ },
  {
    what: 'starts a transaction outside the pipeline and its jobs',
    pattern: /\.transact\(/,
    only: /^gateway\/(?!doors\/|upstream\/)/,
  },
  {
    what: 'reads the clock or randomness itself',
    pattern: /Date\.now\b|Math\.random\b|new Date\(\)/,
    only: /^(wire\/environment\.ts|sandbox\/|client\/|cli\/)/,
  },
];

function importFault(file: string, specifier: string): string | undefined {
  const [layer = '', , door] = file.split('/');
  if (!specifier.startsWith('.')) {
    const isImpure = specifier.startsWith('node:') && !PURE_MODULES.includes(specifier);
    return isImpure && PURE_LAYERS.includes(layer) ? `is pure, and imports ${specifier}` : undefined;
  }
  const target = join(dirname(file), specifier).replaceAll(sep, '/');
  const [targetLayer = '', , targetDoor] = target.split('/');
  if (LAYERS.indexOf(targetLayer) > LAYERS.indexOf(layer)) return `imports ${target}, which comes after it`;
  if (layer === 'client' && targetLayer === 'gateway') return `imports the gateway's ${target}`;
  const isInDoors = (path: string): boolean => path.startsWith('gateway/doors/');
  const crossesDoors =
    isInDoors(file) && isInDoors(target) && door !== targetDoor && targetDoor !== 'door.ts';
  return crossesDoors ? `imports another door's ${target}` : undefined;
}

function faultsIn(file: string, text: string): string[] {
  const faults = [...text.matchAll(IMPORT)].flatMap(
    ([, specifier = '']) => importFault(file, specifier) ?? [],
  );
  if (!LAYERS.includes(file.split('/')[0] ?? '')) faults.push('lies in no layer');
  for (const { what, pattern, only } of RESERVED) {
    if (pattern.test(text) && !only.test(file)) faults.push(what);
  }
  return faults.map((fault) => `${file} ${fault}`);
}

const source = process.argv[2] ?? 'src';
const files = readdirSync(source, { recursive: true, withFileTypes: true })
  .filter(({ name }) => name.endsWith('.ts') && !name.endsWith('.test.ts'))
  .map(({ parentPath, name }) => relative(source, join(parentPath, name)).replaceAll(sep, '/'));
const faults = files.flatMap((file) => faultsIn(file, readFileSync(join(source, file), 'utf8')));
console.log(
  faults.length > 0 ? faults.join('\n') : `The imports of ${files.length} files keep to the layers.`,
);
process.exitCode = faults.length > 0 ? 1 : 0;
