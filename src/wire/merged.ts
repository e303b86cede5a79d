/**
 * `{ ...base, ...fields }`, for the path that every request takes. On Node 20 a literal that begins with a spread
 * and then adds a field makes a new hidden class each time, at 20 times the cost. Naming the prototype avoids that.
 */
export function merged<A extends object, B extends object>(base: A, fields: B): Merged<A, B> {
  return { __proto__: Object.prototype, ...base, ...fields } as object as Merged<A, B>;
}

type Merged<A, B> = A extends unknown
  ? { [K in keyof A as K extends keyof B ? never : K]: A[K] } & { -readonly [K in keyof B]: B[K] }
  : never;
