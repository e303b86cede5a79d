import { execFileSync } from 'node:child_process';
import { join } from 'node:path';

/** A new certificate authority in a folder, by the `openssl` program. */
export function authorityIn(folder: string, name: string) {
  const make = (file: string, ...flags: string[]) => {
    const paths = { cert: join(folder, `${file}.crt`), key: join(folder, `${file}.key`) };
    const common = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2'.split(' ');
    const own = ['-subj', `/CN=${file}`, '-out', paths.cert, '-keyout', paths.key];
    execFileSync('openssl', [...common, ...own, ...flags], { stdio: 'pipe' });
    return paths;
  };
  const { cert, key } = make(name);
  const leaf = ['-addext', 'subjectAltName=IP:127.0.0.1', '-addext', 'basicConstraints=CA:FALSE'];
  return { cert, issue: (file: string) => make(file, '-CA', cert, '-CAkey', key, ...leaf) };
}
