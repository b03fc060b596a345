/** Answers that are entered and then confirmed: a long scale, a number, an angle or a text. Each starts empty. */

import { hintFor, make, onPress, pad, paragraph, rounded, say } from "./dom.js";
import { Responder } from "./responder.js";

/** @import { Press } from "./keys.js" */
/** @import { Dial, Enter, Rate, Write } from "./types.js" */

/** @type {Record<string, number>} */
const ARROWS = { left: -1, right: 1, down: -1, up: 1 };
/** @type {Record<string, string>} */
const SIGNS = { ".": ".", ",": ".", "-": "-", period: ".", comma: ".", minus: "-" };
const MOST_CHARACTERS = 18;
const DIAL_STRIDE = 10;

class NumberEntry extends Responder {
  text = "";
  typing = false;
  echo = make("div", "echo");
  button = pad("confirm", say("confirm"));

  /** @param {{min: number, max: number, step: number}} range */
  constructor({ min, max, step }) {
    super();
    this.min = min;
    this.max = max;
    this.step = step;
    this.steps = Math.floor((max - min) / step + 1e-9);
    onPress(this.button, (time) => this.confirm(time));
  }

  /** @param {number} number */
  nearest(number) {
    const steps = Math.min(Math.max(Math.round((number - this.min) / this.step), 0), this.steps);
    return rounded(this.min + steps * this.step, 9);
  }

  /** What has been entered, if it is an answer. @returns {number | null} */
  entered() {
    const number = this.text ? Number(this.text) : Number.NaN;
    return Math.abs(this.nearest(number) - number) < 1e-9 ? this.nearest(number) : null;
  }

  /** @param {Press} press */
  take({ key, character, time, repeat }) {
    if (Object.hasOwn(ARROWS, key)) this.move(ARROWS[key], key === "up" || key === "down");
    else if (key === "backspace" || key === "delete") this.write(this.text.slice(0, -1), true);
    else if (repeat) return;
    else if (key === "return") this.confirm(time);
    else this.type([character, key].find((sign) => /^\d$/.test(sign)) ?? SIGNS[character] ?? SIGNS[key]);
  }

  /** @param {string | undefined} sign */
  type(sign) {
    if (sign) this.write(((this.typing ? this.text : "") + sign).slice(0, MOST_CHARACTERS), true);
  }

  /** @param {number} _direction @param {boolean} _far */
  move(_direction, _far) {}

  /** @param {number} time */
  confirm(time) {
    const number = this.entered();
    if (number === null) this.write("", false);
    else this.give(number, time);
  }

  /** @param {string} text @param {boolean} typing */
  write(text, typing) {
    this.text = text;
    this.typing = typing;
    this.echo.textContent = text;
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

export class LongScale extends NumberEntry {
  /** @param {Rate} screen */
  constructor({ points, labels }) {
    const gaps = points.length - 1;
    super({ min: points[0], max: points[gaps], step: (points[gaps] - points[0]) / gaps });
    this.hint = hintFor("rate_by_typing");
    const track = make("div", "track", make("div", "marker"));
    let every = gaps <= 12 ? 1 : Math.ceil(gaps / 10);
    while (gaps % every) every++;
    for (let index = 0; index <= gaps; index += every) {
      track.append(this.#placed(make("div", "tick small", String(points[index])), points[index]));
    }
    const anchors = make("div", "anchors");
    for (const [point, label] of labels) {
      const others = labels.filter(([other]) => other !== point).map(([other]) => Math.abs(other - point));
      const anchor = this.#placed(paragraph(label, "small"), point);
      anchor.style.setProperty("--room", String(Math.min(1, ...others.map((gap) => gap / (this.max - this.min)))));
      anchors.append(anchor);
    }
    this.follow(track, (x) => this.nearest(this.min + x * (this.max - this.min)));
    this.element.classList.add("slider");
    this.element.append(this.echo, track, anchors, this.button);
  }

  /** @param {HTMLElement} element @param {number} point */
  #placed(element, point) {
    element.style.setProperty("--at", String((point - this.min) / (this.max - this.min)));
    return element;
  }

  /** The first arrow starts from the middle. @param {number} direction @param {boolean} far */
  move(direction, far) {
    const from = this.entered();
    const stride = far ? Math.max(Math.floor(this.steps / 10), 1) : 1;
    // Between two points, the window's rounding takes the even one.
    const middle = this.steps % 4 === 1 ? Math.floor(this.steps / 2) : Math.ceil(this.steps / 2);
    const to = from === null ? this.min + middle * this.step : from + direction * stride * this.step;
    this.write(String(this.nearest(to)), false);
  }

  /** @param {string} text @param {boolean} typing */
  write(text, typing) {
    super.write(text, typing);
    this.#placed(this.element, this.entered() ?? this.min);
  }
}

export class TypedNumber extends NumberEntry {
  /** @param {Enter} screen */
  constructor(screen) {
    super(screen);
    const { min, max, step } = screen;
    this.hint = hintFor(step === 1 ? "enter_number" : "enter_number_in_steps", { min, max, step });
    const signs = [..."1234567890"];
    if (!Number.isInteger(min) || !Number.isInteger(step)) signs.push(".");
    if (min < 0) signs.push("-");
    const keypad = make("div", "keypad");
    for (const sign of [...signs, "backspace"]) {
      const button = pad("", sign === "backspace" ? "⌫" : sign);
      onPress(button, (time) => this.isOpenAt(time) && this.take({ key: sign, character: sign, time, repeat: false }));
      keypad.append(button);
    }
    keypad.append(this.button);
    this.element.classList.add("number");
    this.element.append(this.echo, keypad);
  }
}

/** A ring with no ticks, which would draw answers towards them. The number shows only if it was typed. */
export class AngleDial extends NumberEntry {
  /** @param {Dial} screen */
  constructor(screen) {
    super(screen);
    this.start = screen.start;
    this.hint = hintFor("enter_angle");
    const face = make("div", "face", make("div", screen.max === 180 ? "needle both-ways" : "needle"));
    this.follow(face, (x, y) => {
      if (Math.hypot(x - 0.5, y - 0.5) < 0.02) return null; // the hub has no direction
      return this.#wrapped((Math.atan2(x - 0.5, 0.5 - y) * 180) / Math.PI);
    });
    this.element.classList.add("dial");
    this.element.append(face, make("div", "foot", this.echo, this.button));
  }

  /** @param {number} angle */
  #wrapped(angle) {
    return this.nearest(((angle % this.max) + this.max) % this.max) % this.max;
  }

  entered() {
    const angle = super.entered();
    return angle === null ? null : this.#wrapped(angle);
  }

  /** @param {number} direction @param {boolean} far */
  move(direction, far) {
    const from = this.entered();
    const to = from === null ? this.start : from + direction * (far ? DIAL_STRIDE : 1) * this.step;
    this.write(String(this.#wrapped(to)), false);
  }

  /** @param {string} text @param {boolean} typing */
  write(text, typing) {
    super.write(text, typing);
    if (!typing) this.echo.textContent = "";
    this.element.style.setProperty("--angle", `${this.entered() ?? 0}deg`);
  }
}

/** The browser's own field, so that any layout and input method works. A draft outlasts a pause. */
export class FreeText extends Responder {
  field = make("textarea", "");

  /** @param {Write} screen */
  constructor(screen) {
    super();
    this.hint = hintFor("enter_text");
    const rows = Math.min(Math.ceil(screen.max_length / 45), 4);
    Object.assign(this.field, { maxLength: screen.max_length, rows, dir: "auto", spellcheck: false });
    Object.assign(this.field, { autocomplete: "off", autocapitalize: "off", ariaLabel: screen.question });
    const button = pad("confirm", say("confirm"));
    onPress(button, (time) => this.#confirm(time));
    this.field.addEventListener("input", () => this.element.classList.toggle("entered", this.#text() !== ""));
    this.field.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || event.isComposing) return;
      event.preventDefault();
      if (!event.repeat) this.#confirm(event.timeStamp);
    });
    this.element.classList.add("writing");
    this.element.append(this.field, button);
  }

  #text() {
    return this.field.value.replace(/[\p{Cc}\p{Cs}]+/gu, " ").trim();
  }

  /** @param {number} time */
  #confirm(time) {
    if (this.#text()) this.give(this.#text(), time);
  }

  /** @param {number} time @param {number | null} deadlineMs */
  open(time, deadlineMs) {
    super.open(time, deadlineMs);
    this.field.closest(".screen")?.classList.add("listening"); // the window may open before the field is on view
    this.field.focus({ preventScroll: true });
  }

  reset() {
    super.reset();
    this.field.closest(".screen")?.classList.remove("listening");
  }
}
