/** Making elements, and the page's own words. Text only ever enters the page as a text node. */

/** @type {Record<string, string>} */
export const words = {};
/** The constants of controls.py, which come with the study. */
export const controls = {
  most_characters: 0,
  double_click_ms: 0,
  double_click_px: 0,
  unseen_ms: 0,
  rating_outline_ms: 0,
};

/**
 * A word of the protocol, with each `{name}` filled in once.
 * @param {string} key
 * @param {Record<string, string | number>} [values]
 */
export function say(key, values = {}) {
  return (words[key] ?? key).replace(/\{(\w+)\}/g, (whole, name) => String(values[name] ?? whole));
}

/**
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
export function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

/** Centring suits a line or two, and not running text. */
const LONGEST_CENTRED = 160;

/** @param {string} text */
export function paragraph(text, className = "") {
  const element = make("p", `text ${className}`, text);
  element.dir = "auto";
  element.classList.toggle("running", text.length > LONGEST_CENTRED);
  return element;
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

export function isTouchOnly() {
  return navigator.maxTouchPoints > 0 && !matchMedia("(any-pointer: fine)").matches;
}

/**
 * A hint about keys is of no use to someone who has none.
 * @param {string} key
 * @param {Record<string, string | number>} [values]
 */
export function hintFor(key, values) {
  return say(isTouchOnly() ? `web_touch_${key}` : key, values);
}

/**
 * Act on a click or a tap, with the time of its press. A finger that may be starting to scroll must lift first.
 * @param {HTMLElement} element
 * @param {(time: number) => void} act
 */
export function onPress(element, act) {
  element.addEventListener("pointerdown", (event) => {
    element.onpointerup = null;
    if (event.button !== 0) return;
    event.stopPropagation();
    if (event.pointerType === "mouse" || !element.closest(".scrolls")) act(event.timeStamp);
    else element.onpointerup = () => act(event.timeStamp);
  });
}

/**
 * A button of a screen. It has a key of its own, so it never takes the focus.
 * @param {string} className
 * @param {(Node | string)[]} children
 */
export function pad(className, ...children) {
  const button = make("button", className, ...children);
  button.type = "button";
  button.tabIndex = -1;
  button.addEventListener("mousedown", (event) => event.preventDefault());
  return button;
}

/** @param {number} value @param {number} digits */
export function rounded(value, digits) {
  return Number(value.toFixed(digits));
}
