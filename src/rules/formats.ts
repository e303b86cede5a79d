export interface Format {
  /** The one spelling of a value, or nothing if it is not of this format. */
  read(text: string): string | undefined;
  /** How much a sender can say by choosing a value. */
  readonly bits: number;
  readonly example: string;
}

function format(
  shape: RegExp,
  bits: number,
  example: string,
  spell = (text: string): string => text,
): Format {
  return { read: (text) => (shape.test(text) ? spell(text) : undefined), bits, example };
}

const lowerCase = (text: string): string => text.toLowerCase();

const DATE = String.raw`(19|20)\d\d-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])`;
const TIME = String.raw`([01]\d|2[0-3]):[0-5]\d`;
const ZONE = String.raw`(Z|[+-](0\d|1[0-4]):(00|30|45))`;

/** Formats too narrow to hold a sentence. Contracts are made of these. */
export const CLOSED_FORMATS = {
  'git-sha': format(/^[0-9a-f]{7,40}$/i, 160, '9fceb02d0ae598e95dc970b74767f19372d61af8', lowerCase),
  sha256: format(/^[0-9a-f]{64}$/i, 256, '64 hexadecimal digits', lowerCase),
  uuid: format(/^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i, 128, 'a UUID with its hyphens', lowerCase),
  version: format(/^v?\d{1,4}\.\d{1,4}\.\d{1,4}$/, 42, '1.4.2'),
  date: format(new RegExp(`^${DATE}$`), 17, '2027-03-14'),
  time: format(new RegExp(`^${TIME}$`), 11, '15:30'),
  datetime: format(new RegExp(`^${DATE}T${TIME}(:[0-5]\\d(\\.000)?)?${ZONE}?$`), 41, '2027-03-14T15:30:00Z'),
} as const;

/** A principal's parameters may be looser. They go into tags and paths, so none holds `*` or `$`. */
export const PARAM_FORMATS = {
  ...CLOSED_FORMATS,
  name: format(/^\w[\w.-]{0,127}$/, Number.POSITIVE_INFINITY, 'letters, digits, _, . and -'),
  email: format(/^[\w.+'-]{1,64}@[\w.-]{1,253}$/, Number.POSITIVE_INFINITY, 'name@example.com'),
  integer: format(/^(0|-?[1-9]\d{0,14})$/, 51, '42'),
  boolean: format(/^(true|false)$/i, 1, 'true', lowerCase),
  string: format(/^[^\p{C}*$]{1,256}$/u, Number.POSITIVE_INFINITY, 'one line of text without * or $'),
} as const;

export type ClosedFormat = keyof typeof CLOSED_FORMATS;
export type ParamFormat = keyof typeof PARAM_FORMATS;
