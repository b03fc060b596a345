/** Picking one of a few answers with one key or one click: a choice, or a short scale. */

import { controls, hintFor, isTouchOnly, make, onPress, pad, paragraph } from "./dom.js";
import { keyLabel } from "./keys.js";
import { Responder } from "./responder.js";

/** @import { Press } from "./keys.js" */
/** @import { Choose, Rate } from "./types.js" */

const LETTERS = "abcdefghijklmnopqrstuvwxyz";

class Picker extends Responder {
  /** The first target of each is the one to outline. @type {{value: number, key: string, targets: HTMLElement[]}[]} */
  answers = [];
  /** A lettered list goes by its letters, wherever the layout has them. */
  byLetter = false;

  /** @param {number} value @param {string} key @param {HTMLElement[]} targets */
  add(value, key, targets) {
    this.answers.push({ value, key, targets });
    for (const target of targets) onPress(target, (time) => this.give(value, time));
  }

  /** @param {Press} press */
  take(press) {
    const pressed = this.byLetter && /^[a-z]$/.test(press.character) ? press.character : press.key;
    const picked = this.answers.find(({ key }) => key === pressed);
    if (picked && !press.repeat) this.give(picked.value, press.time);
  }

  mark() {
    this.answers.find(({ value }) => value === this.value)?.targets[0]?.classList.add("chosen");
  }
}

export class Choice extends Picker {
  /** @param {Choose} screen @param {{slot: HTMLElement, width: number, height: number} | undefined} image The last. */
  constructor(screen, image) {
    super();
    this.screen = screen;
    this.lingerMs = screen.outline_ms;
    this.byLetter = Boolean(screen.lettered) && screen.keys.every((key, index) => key === LETTERS[index]);
    this.boxes = image && screen.boxes.length === screen.options.length ? boxesOn(image, screen.boxes) : [];
    // Without a keyboard, hidden options would leave no way to answer.
    const isHidden = screen.hide_keys && (this.boxes.length > 0 || !isTouchOnly());
    this.labels = isHidden ? [] : screen.options.map((option, index) => this.#label(option, index));
    this.element.append(...this.labels);
    screen.keys.forEach((key, index) => {
      this.add(index, key, [this.boxes[index], this.labels[index]].filter(Boolean));
    });
  }

  /** @param {string} option @param {number} index */
  #label(option, index) {
    const letter = LETTERS[index]?.toUpperCase();
    const { is_keypad } = this.screen;
    const text = is_keypad ? option.replace(/^(.*), /, "$1\n") : option;
    const label = pad(is_keypad ? "option stacked" : "option", paragraph(text));
    if (this.screen.lettered && !this.byLetter) label.prepend(`${letter}.`);
    if (this.byLetter) label.prepend(make("kbd", "", letter));
    else if (!isTouchOnly()) label.prepend(make("kbd", "", keyLabel(this.screen.keys[index])));
    return label;
  }

  /** Under their boxes if there is room, or else in a row, or else as a list. */
  layOut() {
    this.element.className = "control options row";
    for (const label of this.labels) label.style.translate = "";
    const places = this.labels.map((label) => label.getBoundingClientRect());
    if (this.screen.lettered || places.some(({ left, right }) => left < 8 || right > innerWidth - 8)) {
      this.element.className = "control options list";
      return;
    }
    const centreOf = (/** @type {DOMRect} */ { left, width }) => left + width / 2;
    const centres = this.boxes.map((box) => centreOf(box.getBoundingClientRect()));
    const widest = Math.max(...places.map(({ width }) => width));
    const isCrowded = centres.some((x, one) => centres.slice(0, one).some((other) => Math.abs(x - other) < widest + 8));
    if (centres.length === 0 || isCrowded) return;
    this.labels.forEach((label, index) => {
      label.style.translate = `${Math.round(centres[index] - centreOf(places[index]))}px`;
    });
  }
}

/** @param {{slot: HTMLElement, width: number, height: number}} image @param {number[][]} boxes */
function boxesOn(image, boxes) {
  return boxes.map(([left, top, width, height]) => {
    const box = make("div", "box");
    box.style.left = `${(100 * left) / image.width}%`;
    box.style.top = `${(100 * top) / image.height}%`;
    box.style.width = `${(100 * width) / image.width}%`;
    box.style.height = `${(100 * height) / image.height}%`;
    image.slot.append(box);
    return box;
  });
}

export class ShortScale extends Picker {
  /** @param {Rate} screen */
  constructor(screen) {
    super();
    this.lingerMs = controls.rating_outline_ms;
    this.hint = hintFor("rate_by_digit");
    this.element.classList.add("points");
    const labels = new Map(screen.labels);
    const points = screen.keys.map(Number);
    points.forEach((point, index) => {
      const button = pad("point", screen.keys[index]);
      const column = make("div", "column", button);
      if (labels.has(point)) column.append(paragraph(labels.get(point) ?? "", "small"));
      column.classList.toggle("roomy", !labels.has(points[index - 1]) && !labels.has(points[index + 1]));
      this.element.append(column);
      this.add(point, screen.keys[index], [button]);
    });
  }
}
