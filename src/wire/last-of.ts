/**
 * Remembers the result for the last arguments. One request asks for the same key or header many times running,
 * and a text that is made anew must also be hashed anew for each Map that it is looked up in.
 */
export function lastOf<T, A = string, B = string>(make: (a: A, b: B) => T): (a: A, b?: B) => T {
  let last: { a: A; b: B | undefined; result: T } | undefined;
  return (a, b) => {
    if (last === undefined || last.a !== a || last.b !== b) last = { a, b, result: make(a, b as B) };
    return last.result;
  };
}

const NAMES_KEPT = 1024;

/** The same for a key that is made from a name, of which a request asks for several in turns. */
export function byName<T>(make: (name: string) => T): (name: string) => T {
  const made = new Map<string, T>();
  return (name) => {
    const known = made.get(name);
    if (known !== undefined) return known;
    if (made.size >= NAMES_KEPT) made.clear();
    const result = make(name);
    made.set(name, result);
    return result;
  };
}
