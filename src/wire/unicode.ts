/** More marks in a row than a word or a file's name can have. */
const LONGEST_RUN = 256;
/** The two halfwidth sound marks count as letters, but decompose into marks. */
const MARKS = new RegExp(`[\\p{M}\\uFF9E\\uFF9F]{1,${LONGEST_RUN}}`, 'gu');
const GRAPHEME_JOINER = '\u034F';

/** `normalize` sorts each run of marks in quadratic time, so a longer run is parted first, as in UAX #15. */
export function normalized(text: string, form: 'NFC' | 'NFKC' | 'NFKD'): string {
  if (text.length < LONGEST_RUN) return text.normalize(form);
  return text
    .replace(MARKS, (run) => (run.length < LONGEST_RUN ? run : run + GRAPHEME_JOINER))
    .normalize(form);
}
