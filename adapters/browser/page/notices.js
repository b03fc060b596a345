/** The page's own screens, which cover the stage: a text, perhaps some controls, and buttons. */

import { noteNewScreen } from "./clicks.js";
import { byId, make, paragraph, say } from "./dom.js";
import { pressOf } from "./keys.js";

const layer = byId("notice");
let listening = new AbortController();
let isFinal = false;

/**
 * Replace any notice that is up. Its listeners end with it.
 * @param {(Node | string)[]} content
 */
export function tell(...content) {
  dismiss();
  if (isFinal) return listening.signal;
  layer.append(make("div", "sheet", ...content.map((each) => (typeof each === "string" ? paragraph(each) : each))));
  document.body.classList.remove("by-keys");
  noteNewScreen();
  return listening.signal;
}

/** A notice that nothing replaces. @param {(Node | string)[]} content */
export function conclude(...content) {
  tell(...content);
  isFinal = true;
}

export function dismiss() {
  listening.abort();
  listening = new AbortController();
  if (!isFinal) layer.replaceChildren();
}

/** @param {string} word @param {() => void} act */
export function button(word, act, className = "primary") {
  const element = make("button", className, say(word));
  element.type = "button";
  element.addEventListener("click", act);
  return element;
}

/** @param {AbortSignal} signal @param {(key: string) => boolean} act Says whether it used the key. */
export function onKey(signal, act) {
  const listener = (/** @type {KeyboardEvent} */ event) => {
    const press = pressOf(event);
    if (press && !press.repeat && !isFinal && act(press.key)) event.preventDefault();
  };
  addEventListener("keydown", listener, { signal });
}

/**
 * Wait for the button, Space or Return.
 * @param {string} word The button's.
 * @param {(Node | string)[]} content
 * @returns {Promise<void>}
 */
export function ask(word, ...content) {
  return new Promise((resolve) => {
    const done = () => {
      dismiss();
      resolve();
    };
    onKey(tell(...content, button(word, done)), (key) => {
      const isTaken = (key === "space" || key === "return") && !document.activeElement?.matches(".aside");
      if (isTaken) done();
      return isTaken;
    });
  });
}

/**
 * Wait until these inputs are sent.
 * @param {(Node | string)[]} content
 * @returns {Promise<FormData>}
 */
export function askForm(...content) {
  return new Promise((resolve) => {
    const form = make("form", "", ...content, make("button", "primary", say("web_continue")));
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      resolve(new FormData(form));
      dismiss();
    });
    tell(form);
    form.querySelector("input")?.focus();
  });
}
