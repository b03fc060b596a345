/** Keys by the protocol's names, which are places on a US keyboard. */

import { words } from "./dom.js";

/** @typedef {{key: string, character: string, typed: string, time: number, repeat: boolean}} Press */

/** @type {Record<string, string>} */
const NAMES = {
  ShiftLeft: "lshift",
  ShiftRight: "rshift",
  ControlLeft: "lctrl",
  ControlRight: "rctrl",
  Enter: "return",
  NumpadEnter: "return",
  NumpadDecimal: "period",
  NumpadSubtract: "minus",
};
/** @type {Record<string, string>} */
const SIGNS = {
  comma: ",",
  period: ".",
  slash: "/",
  semicolon: ";",
  minus: "-",
  equal: "=",
  bracketleft: "[",
  bracketright: "]",
};
/** The character on each key, where the browser tells. @type {Map<string, string>} */
const marks = new Map();

/** @param {string} code */
function nameOf(code) {
  return NAMES[code] ?? code.replace(/^(Key|Digit|Numpad|Arrow)/, "").toLowerCase();
}

export async function readLayout() {
  /** @type {Navigator & {keyboard?: {getLayoutMap(): Promise<Map<string, string>>}}} */
  const { keyboard } = navigator;
  const layout = await keyboard?.getLayoutMap().catch(() => null);
  for (const [code, mark] of layout ?? []) {
    // Keyboards of other scripts carry the US letters too, and all carry the digits.
    if (!code.startsWith("Digit") && /^[!-\u024f]$/.test(mark)) marks.set(nameOf(code), mark);
  }
}

/**
 * Where the layout is unknown, the page can name a key only by its US letter. So then the letter is what counts.
 * @param {KeyboardEvent} event
 * @returns {Press | null} Nothing for a shortcut of the browser's.
 */
export function pressOf(event) {
  const isShortcut = event.metaKey || event.altKey || (event.ctrlKey && event.key !== "Control");
  if (isShortcut && !event.getModifierState("AltGraph")) return null;
  const character = event.key.toLowerCase();
  const byLetter = marks.size === 0 && /^[a-z]$/.test(character);
  const key = byLetter ? character : nameOf(event.code || event.key);
  const typed = [...event.key].length === 1 ? event.key : "";
  return { key, character, typed, time: event.timeStamp, repeat: event.repeat };
}

/** As the key is marked. @param {string} key */
export function keyLabel(key) {
  const mark = marks.get(key) ?? SIGNS[key] ?? key;
  return words[`key_${key}`] ?? (mark === "ß" ? mark : mark.toUpperCase());
}
