/** Keeping the second half of a double click from answering a screen that appeared in between. */

import { controls } from "./dom.js";

/** A finger lands less exactly than a pointer. */
const FINGER = 3;
let last = { time: Number.NEGATIVE_INFINITY, x: 0, y: 0 };
let screenSince = 0;
let isSwallowed = false;

export function noteNewScreen() {
  screenSince = performance.now();
}

/** @param {Event} event */
function swallow(event) {
  if (!isSwallowed) return;
  event.preventDefault();
  event.stopImmediatePropagation();
}

addEventListener(
  "pointerdown",
  (event) => {
    const press = { time: event.timeStamp, x: event.screenX, y: event.screenY };
    const near = controls.double_click_px * (event.pointerType === "mouse" ? 1 : FINGER);
    const isSoon = press.time - last.time < controls.double_click_ms;
    isSwallowed = isSoon && last.time < screenSince && Math.hypot(press.x - last.x, press.y - last.y) <= near;
    if (!isSwallowed) last = press;
    swallow(event);
  },
  true,
);
for (const name of ["pointerup", "mousedown", "click"]) addEventListener(name, swallow, true);
addEventListener("keydown", () => (isSwallowed = false), true); // a key can click a button too
