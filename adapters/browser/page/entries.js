/** Answers that are entered and then confirmed: a long scale, a number, an angle or a text. Each starts empty. */

import { controls, hintFor, make, onPress, pad, paragraph, say } from "./dom.js";
import { Responder } from "./responder.js";
import { nearest, readNumber, readText } from "./rules.js";

/** @import { Press } from "./keys.js" */
/** @import { Enter, Rate, Rules, Write } from "./types.js" */

/** @type {Record<string, number>} */
const ARROWS = { arrowleft: -1, arrowright: 1, arrowdown: -1, arrowup: 1 };

/** Says why an entry was refused. */
export function complaintLine() {
  const line = paragraph("", "complaint");
  line.role = "alert";
  return line;
}

class NumberEntry extends Responder {
  text = "";
  typing = false;
  echo = make("div", "echo");
  complaint = complaintLine();
  button = pad("confirm", say("confirm"));

  /** @param {Rules} rules */
  constructor(rules) {
    super();
    this.rules = rules;
    onPress(this.button, (time) => this.confirm(time));
  }

  /** The answer that an arrow or a pointer gives for this number. @param {number} number */
  settled(number) {
    return nearest(this.rules, number);
  }

  /** What has been entered, if it is an answer. */
  entered() {
    const { value } = readNumber(this.rules, this.text);
    return value === null ? null : this.settled(value);
  }

  /** It goes by what the keys type, in the person's own layout. @param {Press} press */
  take({ character, typed, time, repeat }) {
    if (Object.hasOwn(ARROWS, character)) {
      if (this.text || !repeat) this.#move(character); // one that is still down from the screen before sets nothing
    } else if (character === "backspace" || character === "delete") this.write(this.text.slice(0, -1), true);
    else if (repeat) return;
    else if (character === "enter") this.confirm(time);
    else if (typed.trim() || (typed && this.typing && this.text)) {
      this.write(((this.typing ? this.text : "") + typed).slice(0, controls.most_characters), true);
    }
  }

  /** @param {string} arrow */
  #move(arrow) {
    const { start, stride, step } = this.rules;
    if (start === null) return;
    const from = this.entered();
    const steps = ARROWS[arrow] * (arrow === "arrowup" || arrow === "arrowdown" ? stride : 1);
    this.write(String(this.settled(from === null ? start : from + steps * step)), false);
  }

  /** @param {number} time */
  confirm(time) {
    const number = this.entered();
    if (number === null) this.complaint.textContent = readNumber(this.rules, this.text).fault;
    else this.give(number, time);
  }

  /** @param {string} text @param {boolean} typing */
  write(text, typing) {
    this.text = text;
    this.typing = typing;
    this.echo.textContent = text;
    this.complaint.textContent = "";
    this.element.classList.toggle("begun", text !== "");
    this.element.classList.toggle("entered", this.entered() !== null);
  }

  reset() {
    super.reset();
    this.write("", false);
  }

  /**
   * Follow a pointer that is pressed on an element, and dragged from there.
   * @param {HTMLElement} element
   * @param {(x: number, y: number) => number | null} valueAt Takes shares of the element's width and height.
   */
  follow(element, valueAt) {
    const point = (/** @type {PointerEvent} */ event) => {
      const { left, top, width, height } = element.getBoundingClientRect();
      const number = valueAt((event.clientX - left) / width, (event.clientY - top) / height);
      if (number !== null && this.isOpenAt(event.timeStamp)) this.write(String(number), false);
    };
    element.addEventListener("pointerdown", (event) => {
      if (event.button !== 0) return;
      element.setPointerCapture(event.pointerId);
      point(event);
    });
    element.addEventListener("pointermove", (event) => element.hasPointerCapture(event.pointerId) && point(event));
  }
}

/** A bar that has no handle until it is set, since one would draw answers towards it. */
export class LongScale extends NumberEntry {
  track = make("div", "track", make("div", "marker"));
  anchors = make("div", "anchors");

  /** @param {Rate} screen */
  constructor({ question, rules, ticks, labels }) {
    super(rules);
    const { track, anchors } = this;
    const span = rules.max - rules.min;
    this.hint = hintFor("rate_by_typing");
    for (const point of ticks) track.append(this.#placed(make("div", "tick small", String(point)), point));
    for (const [point, label] of labels) {
      const others = labels.filter(([other]) => other !== point).map(([other]) => Math.abs(other - point));
      const anchor = this.#placed(paragraph(label, "small"), point);
      anchor.style.setProperty("--room", String(Math.min(1, ...others.map((gap) => gap / span))));
      anchors.append(anchor);
    }
    Object.assign(track, { role: "slider", ariaLabel: question, ariaValueMin: rules.min, ariaValueMax: rules.max });
    this.follow(track, (x) => this.settled(rules.min + x * span));
    this.element.classList.add("slider");
    this.element.append(this.echo, track, anchors, this.complaint, this.button);
    this.write("", false);
  }

  /** @param {HTMLElement} element @param {number} point */
  #placed(element, point) {
    const { min, max } = this.rules;
    element.style.setProperty("--at", String((point - min) / (max - min)));
    return element;
  }

  /** No word is broken. A label that would then touch the one before goes under it. */
  layOut() {
    const rowEnds = /** @type {number[]} */ ([]);
    for (const anchor of /** @type {HTMLCollectionOf<HTMLElement>} */ (this.anchors.children)) {
      const { left, right } = anchor.getBoundingClientRect();
      const free = rowEnds.findIndex((end) => end <= left);
      const row = free < 0 ? rowEnds.length : free;
      rowEnds[row] = right;
      anchor.style.gridRow = String(row + 1);
    }
  }

  /** @param {string} text @param {boolean} typing */
  write(text, typing) {
    super.write(text, typing);
    const value = this.entered();
    this.#placed(this.element, value ?? this.rules.min);
    this.track.ariaValueNow = String(value ?? this.rules.start);
    this.track.ariaValueText = value === null ? say("entry_empty") : null;
  }
}

export class TypedNumber extends NumberEntry {
  /** @param {Enter} screen */
  constructor({ rules }) {
    super(rules);
    const { min, max, step } = rules;
    this.hint = hintFor(step === 1 ? "enter_number" : "enter_number_in_steps", { min, max, step });
    const keypad = make("div", "keypad");
    for (const sign of [...rules.signs, "backspace"]) {
      const button = pad("", sign === "backspace" ? "⌫" : sign);
      const press = { key: sign, character: sign, typed: sign, repeat: false };
      onPress(button, (time) => this.isOpenAt(time) && this.take({ ...press, time }));
      keypad.append(button);
    }
    keypad.append(this.button);
    this.element.classList.add("number");
    this.element.append(this.echo, this.complaint, keypad);
  }
}

/** A ring with no ticks, which would draw answers towards them. The number shows only if it was typed. */
export class AngleDial extends NumberEntry {
  /** @param {Enter} screen */
  constructor({ rules }) {
    super(rules);
    this.hint = hintFor("enter_angle");
    const face = make("div", "face", make("div", rules.max === 180 ? "needle both-ways" : "needle"));
    this.follow(face, (x, y) => {
      if (Math.hypot(x - 0.5, y - 0.5) < 0.02) return null; // the hub has no direction
      return this.settled((Math.atan2(x - 0.5, 0.5 - y) * 180) / Math.PI);
    });
    this.element.classList.add("dial");
    this.element.append(face, make("div", "foot", this.echo, this.complaint, this.button));
  }

  /** @param {number} angle */
  settled(angle) {
    const { max } = this.rules;
    return super.settled(((angle % max) + max) % max) % max;
  }

  /** @param {string} text @param {boolean} typing */
  write(text, typing) {
    super.write(text, typing);
    if (!typing) this.echo.textContent = "";
    this.element.style.setProperty("--angle", `${this.entered() ?? 0}deg`);
  }
}

/**
 * The browser's own field, so that any layout and input method works. A text may pass its limit, and is then refused,
 * since cutting it would lose words unseen.
 */
export class TextBox {
  field = make("textarea", "");
  count = paragraph("", "small dim");

  /** @param {Write} screen */
  constructor({ question, max_length }) {
    this.max_length = max_length;
    const rows = Math.min(Math.ceil(max_length / 45), 4);
    Object.assign(this.field, { rows, dir: "auto", spellcheck: false, ariaLabel: question });
    Object.assign(this.field, { autocomplete: "off", autocapitalize: "off" });
    this.field.addEventListener("input", () => this.read());
    this.read();
  }

  read() {
    const read = readText(this.max_length, this.field.value);
    this.count.textContent = read.count;
    return read;
  }
}

/** A draft outlasts a pause. */
export class FreeText extends Responder {
  complaint = complaintLine();

  /** @param {Write} screen */
  constructor(screen) {
    super();
    this.hint = hintFor("enter_text");
    this.box = new TextBox(screen);
    const { field, count } = this.box;
    const button = pad("confirm", say("confirm"));
    onPress(button, (time) => this.#confirm(time));
    field.addEventListener("input", () => this.complaint.replaceChildren());
    field.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || event.isComposing || event.shiftKey) return;
      event.preventDefault();
      if (!event.repeat) this.#confirm(event.timeStamp);
    });
    this.element.classList.add("writing", "begun");
    this.element.append(field, count, this.complaint, button);
  }

  /** @param {number} time */
  #confirm(time) {
    const { value, fault } = this.box.read();
    this.complaint.textContent = fault;
    if (value !== null) this.give(value, time);
  }

  /** @param {number} time @param {number | null} deadlineMs */
  open(time, deadlineMs) {
    super.open(time, deadlineMs);
    this.element.closest(".screen")?.classList.add("listening"); // the window may open before the field is on view
    this.box.field.focus({ preventScroll: true });
  }

  reset() {
    super.reset();
    this.element.closest(".screen")?.classList.remove("listening");
  }
}
