import { own } from '../wire/json.ts';

/** The values that a principal gave when opening a session. */
export type Params = Readonly<Record<string, string>>;

const PARAM = /\$([A-Za-z_]\w*)/g;

export function paramsIn(text: string): string[] {
  return [...text.matchAll(PARAM)].map(([, name]) => name as string);
}

/** A parameter that the session lacks stays as it is written, and so equals no real value. */
export function bindParams(text: string, params: Params): string {
  return text.replace(PARAM, (written, name: string) => own(params, name) ?? written);
}
