/** Remembers the result for the last arguments. One request asks for the same key or header many times running. */
export function lastOf<T>(make: (a: string, b: string) => T): (a: string, b?: string) => T {
  let last: { a: string; b: string; result: T } | undefined;
  return (a, b = '') => {
    if (last?.a !== a || last.b !== b) last = { a, b, result: make(a, b) };
    return last.result;
  };
}
