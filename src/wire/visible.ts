/** All that is not plain to see: controls, direction marks, joiners, fillers, selectors and odd spaces. */
const HIDDEN = /(?![ \n])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]/gu;

/** For text that a person vouches for, or acts on: nothing in it can hide or reorder the rest. */
export function visible(text: string): string {
  return text.replace(HIDDEN, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`);
}
