/** The items of a form's page. They are the browser's own inputs, so that screen readers and keyboards know them. */

import { make, paragraph, say } from "./dom.js";
import { complaintLine, LongScale, TextBox } from "./entries.js";
import { readNumber } from "./rules.js";

/** @import { Press } from "./keys.js" */
/** @import { Enter, Given, Group, Item, Option, Rate, Write } from "./types.js" */

let made = 0;

export class Field {
  element = make("div", "item");
  complaint = complaintLine();
  /** Where keys go when the item is reached. @type {HTMLElement} */
  input = this.element;
  /** From the page's onset to the last change. @type {number | null} */
  rt_ms = null;
  id = `item-${made++}`;

  /** @param {Item} item */
  constructor(item) {
    this.item = item;
    this.question = make("div", "asked", paragraph(item.asks.question));
    const note = item.several ? "form_ticks" : item.optional && "form_optional";
    if (note) this.question.append(paragraph(say(note), "small dim"));
    this.question.id = this.id;
    this.complaint.id = `${this.id}-complaint`;
    Object.assign(this.element, { role: "group", tabIndex: -1 });
    this.element.setAttribute("aria-labelledby", this.id);
    this.element.setAttribute("aria-describedby", this.complaint.id);
    this.element.append(this.question);
  }

  /** What is entered, whether or not it is an answer. @returns {Given | null} */
  get draft() {
    return null;
  }

  /** @param {Given | null} _draft */
  set draft(_draft) {}

  /** That nothing is entered is no fault here. @returns {{value: Given | null, fault: string}} */
  read() {
    return { value: this.draft, fault: "" };
  }

  /** Take a key that the browser would not act on. Says whether the item is done with. @param {Press} _press */
  take(_press) {
    return false;
  }

  layOut() {}

  changed() {
    this.element.dispatchEvent(new Event("input", { bubbles: true }));
  }

  /** @param {string} text */
  complain(text) {
    this.complaint.textContent = text;
    this.element.classList.toggle("faulty", text !== "");
  }
}

export class Picked extends Field {
  /** @param {Item} item @param {Option[]} options */
  constructor(item, options) {
    super(item);
    this.options = options;
    this.boxes = options.map(() => Object.assign(make("input", ""), { type: item.several ? "checkbox" : "radio" }));
    if (!item.several) Object.assign(this.element, { role: "radiogroup", ariaRequired: String(!item.optional) });
    options.forEach(({ text, label }, index) => {
      this.boxes[index].name = this.id;
      this.boxes[index].addEventListener("input", () => this.#untickRivals(index));
      const words = Object.assign(make("span", "", `${text} ${label}`.trim()), { dir: "auto" });
      this.element.append(make("label", "pick", this.boxes[index], words));
    });
    if (item.optional && !item.several) {
      const clear = Object.assign(make("button", "clear small", say("form_clear")), { type: "button" });
      clear.addEventListener("click", () => this.#set(null));
      this.question.lastElementChild?.append(" ", clear);
    }
    this.element.append(this.complaint);
  }

  get draft() {
    const picked = this.options.filter((_, index) => this.boxes[index].checked).map(({ value }) => value);
    if (picked.length === 0) return null;
    return this.item.several ? picked : picked[0];
  }

  /** @param {Given | null} draft */
  set draft(draft) {
    this.options.forEach(({ value }, index) => {
      this.boxes[index].checked = [draft].flat().includes(value);
    });
  }

  /** "None of these" goes with no other tick. @param {number} ticked */
  #untickRivals(ticked) {
    this.options.forEach(({ is_exclusive }, index) => {
      const isRival = index !== ticked && (is_exclusive || this.options[ticked].is_exclusive);
      if (isRival && this.boxes[ticked].checked) this.boxes[index].checked = false;
    });
  }

  /** @param {Given | null} draft */
  #set(draft) {
    this.draft = draft;
    this.changed();
  }

  /** @param {Press} press */
  take({ character, typed, repeat }) {
    if (document.activeElement === this.element && /^arrow(left|right)$/.test(character)) {
      const box = this.boxes.find(({ checked }) => checked) ?? this.boxes[0];
      requestAnimationFrame(() => box.focus()); // or else this same press would move on from it
      if (!this.item.several) box.click();
    }
    const box = this.boxes[this.options.findIndex(({ key }) => key && key === typed)];
    if (!box || repeat) return false;
    box.checked = !box.checked || !(this.item.several || this.item.optional);
    box.dispatchEvent(new Event("input", { bubbles: true }));
    return !this.item.several;
  }
}

export class Numbered extends Field {
  /** @param {Item} item */
  constructor(item) {
    super(item);
    this.rules = /** @type {Enter} */ (item.asks).rules;
    this.input = this.box = make("input", "");
    const inputMode = this.rules.min < 0 ? "text" : "decimal"; // a number pad may have no minus
    Object.assign(this.box, { inputMode, autocomplete: "off", ariaLabel: item.asks.question });
    this.element.append(make("div", "typed", this.box, paragraph(this.rules.allowed, "small dim")), this.complaint);
  }

  get draft() {
    return this.box.value;
  }

  /** @param {Given | null} draft */
  set draft(draft) {
    this.box.value = String(draft ?? "");
  }

  read() {
    return this.box.value.trim() ? readNumber(this.rules, this.box.value) : { value: null, fault: "" };
  }
}

export class Slid extends Field {
  /** @param {Item} item */
  constructor(item) {
    super(item);
    this.scale = new LongScale(/** @type {Rate} */ (item.asks));
    this.scale.button.remove();
    this.scale.complaint.remove();
    this.scale.open(0, null);
    this.input = Object.assign(this.scale.track, { tabIndex: 0 });
    this.input.addEventListener("lostpointercapture", () => this.changed());
    this.element.append(this.scale.element, this.complaint);
  }

  get draft() {
    return this.scale.text;
  }

  /** @param {Given | null} draft */
  set draft(draft) {
    this.scale.write(String(draft ?? ""), false);
  }

  read() {
    return this.scale.text ? readNumber(this.scale.rules, this.scale.text) : { value: null, fault: "" };
  }

  /** @param {Press} press */
  take(press) {
    const before = this.scale.text;
    this.scale.take(press);
    if (this.scale.text !== before) this.changed();
    return false;
  }

  layOut() {
    this.scale.layOut();
  }
}

export class Written extends Field {
  /** @param {Item} item */
  constructor(item) {
    super(item);
    this.box = new TextBox(/** @type {Write} */ (item.asks));
    this.input = this.box.field;
    this.element.append(this.box.field, this.box.count, this.complaint);
  }

  get draft() {
    return this.box.field.value;
  }

  /** @param {Given | null} draft */
  set draft(draft) {
    this.box.field.value = String(draft ?? "");
    this.box.read();
  }

  read() {
    const { value, fault } = this.box.read();
    return { value, fault: this.box.field.value.trim() && fault };
  }
}

/** @param {Group} group @param {Item} item @returns {Field} */
export function fieldFor({ look, options }, item) {
  switch (look) {
    case "number":
      return new Numbered(item);
    case "slider":
      return new Slid(item);
    case "text":
      return new Written(item);
    default:
      return new Picked(item, options);
  }
}
