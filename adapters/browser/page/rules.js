/** Applying the rules for an entry, which controls.py works out. */

import { rounded, say } from "./dom.js";

/** @import { Rules } from "./types.js" */

/** @param {Rules} rules @param {number} number */
export function nearest({ min, max, step }, number) {
  const steps = Math.floor((max - min) / step + 1e-9);
  return rounded(min + Math.min(Math.max(Math.round((number - min) / step), 0), steps) * step, 9);
}

/**
 * The answer that a text is, or else what is wrong with it and what is allowed.
 * @param {Rules} rules @param {string} typed
 * @returns {{value: number | null, fault: string}}
 */
export function readNumber(rules, typed) {
  const entry = typed.trim();
  let word = entry ? "entry_unreadable" : "entry_empty";
  if (new RegExp(rules.pattern).test(entry)) {
    const number = Number(entry.replace(",", ".").replace("−", "-"));
    if (Math.abs(nearest(rules, number) - number) < 1e-9) return { value: nearest(rules, number), fault: "" };
    word = "entry_outside";
  }
  return { value: null, fault: `${say(word, { entry })} ${rules.allowed}` };
}

/** @param {number} max_length @param {string} typed @returns {{value: string | null, fault: string, count: string}} */
export function readText(max_length, typed) {
  const text = typed.replace(/(?!\n)[\p{Cc}\p{Cs}]/gu, " ").trim();
  const { length } = [...text];
  const count = say("entry_length", { length, max_length });
  if (length > 0 && length <= max_length) return { value: text, fault: "", count };
  return { value: null, fault: say(length ? "entry_too_long" : "entry_empty", { max_length }), count };
}
