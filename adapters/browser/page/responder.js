/** What every kind of question has: its controls, and the answer that keys or a pointer have given. */

import { make } from "./dom.js";

/** @import { Press } from "./keys.js" */

export class Responder {
  element = make("div", "control");
  /** Goes at the foot of the screen. */
  hint = "";
  /** How long the answer stays marked. */
  lingerMs = 0;
  /** @type {number | string | null} */
  value = null;
  time = 0;
  /** The response window, on the clock of the frames. */
  opened = Number.POSITIVE_INFINITY;
  due = Number.POSITIVE_INFINITY;

  /** @param {number} time */
  isOpenAt(time) {
    return this.value === null && time >= this.opened && time <= this.due;
  }

  /** @param {number | string} value @param {number} time */
  give(value, time) {
    if (!this.isOpenAt(time)) return;
    this.value = value;
    this.time = time;
  }

  /** Start afresh, as after a pause. */
  reset() {
    this.value = null;
    this.opened = this.due = Number.POSITIVE_INFINITY;
  }

  /** @param {number} time @param {number | null} deadlineMs */
  open(time, deadlineMs) {
    this.opened = time;
    this.due = time + (deadlineMs ?? Number.POSITIVE_INFINITY);
  }

  /** Gets each key that is pressed while the window is open. @param {Press} _press */
  take(_press) {}

  /** Adapt to the room that there is, before anything is shown. */
  layOut() {}

  /** Show the answer, once the stimulus has had its time. */
  mark() {}
}
