/** A page of a form. No key answers an item that is out of view, or leaves a page that is unread. */

import { controls, isTouchOnly, make, paragraph, rounded, say } from "./dom.js";
import { fieldFor, Numbered, Picked, Slid, Written } from "./fields.js";
import { button } from "./notices.js";
import { Responder } from "./responder.js";

/** @import { Field } from "./fields.js" */
/** @import { Press } from "./keys.js" */
/** @import { Scroller } from "./scroller.js" */
/** @import { Entered, Form, Given, Group } from "./types.js" */

/** @typedef {[Given | null, number | null][]} Draft What is entered for each item, and when. */

/** The least room for a grid's questions, and the most for each option. */
const QUESTION_EM = 11;
const COLUMN_EM = 6;

/** Its value is "next" or "back". */
export class FormPage extends Responder {
  /** @type {Field[]} */
  fields = [];
  /** Gets each change, so that a reload loses none. @type {(draft: Draft) => void} */
  onDraft = () => {};

  /** @param {Form} screen @param {Scroller} scroller */
  constructor(screen, scroller) {
    super();
    this.scroller = scroller;
    this.element.className = "form";
    this.element.append(...screen.groups.map((group) => this.#group(group)));
    this.next = button(screen.is_final ? "form_send" : "form_next", () => this.#leave("next"));
    const buttons = make("div", "buttons", this.next);
    if (screen.pages > 1) {
      const bar = make("div", "bar");
      bar.style.setProperty("--done", String((screen.page - 1) / screen.pages));
      buttons.append(make("div", "place small dim", say("page", { page: screen.page, pages: screen.pages }), bar));
    }
    if (screen.has_back) buttons.append(button("form_back", () => this.#leave("back"), "back"));
    this.element.append(buttons);
    if (this.fields.length > 0 && !isTouchOnly()) this.element.append(paragraph(screen.hint, "small dim hint"));
  }

  /** @param {Group} group */
  #group(group) {
    const fields = group.items.map((item) => fieldFor(group, item));
    for (const field of fields) {
      field.draft = field.item.answer;
      field.element.addEventListener("input", (event) => this.#noteChange(field, event.timeStamp));
    }
    this.fields.push(...fields);
    const element = make("div", group.look === "grid" ? "grid" : "alone", ...fields.map((field) => field.element));
    if (group.look === "grid") {
      const heads = group.options.map(({ text, label }) => paragraph([label, text].filter(Boolean).join("\n")));
      element.prepend(Object.assign(make("div", "heads", make("div", ""), ...heads), { ariaHidden: "true" }));
    }
    return element;
  }

  /** A grid has equal columns if it can. One that would have to break a word becomes a list for each item. */
  layOut() {
    for (const grid of /** @type {NodeListOf<HTMLElement>} */ (this.element.querySelectorAll(".grid"))) {
      grid.className = "grid measuring";
      const em = Number.parseFloat(getComputedStyle(grid).fontSize);
      const heads = [...grid.querySelectorAll(".heads .text")];
      const needed = heads.map((head) => Math.ceil(Math.max(head.getBoundingClientRect().width, 2.2 * em)));
      const equal = Math.max(...needed, Math.min(COLUMN_EM * em, grid.clientWidth / 2 / heads.length));
      const fits = (/** @type {number[]} */ widths) =>
        widths.reduce((sum, width) => sum + width, QUESTION_EM * em) <= grid.clientWidth;
      const columns = [needed.map(() => equal), needed].find(fits);
      grid.style.setProperty("--columns", columns?.map((width) => `${width}px`).join(" ") ?? "");
      grid.className = columns ? "grid across" : "grid";
    }
    for (const field of this.fields) field.layOut();
  }

  /** @param {Draft} draft */
  restore(draft) {
    draft.forEach(([entered, rt_ms], index) => {
      Object.assign(this.fields[index], { draft: entered, rt_ms });
    });
  }

  /** @param {Field} field @param {number} time */
  #noteChange(field, time) {
    field.rt_ms = rounded(Math.max(time - this.opened, 0), 2);
    field.complain("");
    this.onDraft(this.fields.map(({ draft, rt_ms }) => [draft, rt_ms]));
  }

  /** @returns {Record<string, Entered>} */
  answers() {
    const read = this.fields.map((field) => ({ name: field.item.name, value: field.read().value, rt_ms: field.rt_ms }));
    return Object.fromEntries(
      read.flatMap(({ name, value, rt_ms }) => (value === null ? [] : [[name, { value, rt_ms }]])),
    );
  }

  /** @param {number} time @param {number | null} deadlineMs */
  open(time, deadlineMs) {
    super.open(time, deadlineMs);
    const [first] = this.fields;
    if (first && !isTouchOnly() && this.scroller.shows(first.element)) first.input.focus({ preventScroll: true });
  }

  /** @param {Press} press @param {KeyboardEvent} event */
  takeKey(press, event) {
    const focused = document.activeElement;
    if (focused instanceof HTMLButtonElement || event.isComposing) {
      if (press.repeat && press.character === "enter") event.preventDefault();
      return;
    }
    const field = this.fields.find(({ element }) => element.contains(focused)) ?? this.fields.at(0);
    if (field instanceof Written && focused === field.input) return;
    if (press.character === "enter" || (press.typed === " " && !field)) {
      event.preventDefault();
      const isUntouched = this.fields.every(({ rt_ms }) => rt_ms === null);
      if (press.repeat || (isUntouched && press.time - this.opened < controls.unseen_ms)) return;
      const goesToNextItem = (field instanceof Numbered || field instanceof Slid) && field !== this.fields.at(-1);
      if (goesToNextItem && focused === field.input) this.#confirm(field);
      else this.#leave("next");
    } else if (field && (press.typed.trim() || field.element.contains(focused))) {
      this.#type(field, press, event);
    }
  }

  /** @param {Field} field @param {Press} press @param {KeyboardEvent} event */
  #type(field, press, event) {
    if (press.typed.trim() && field instanceof Picked && !this.scroller.shows(field.element)) {
      event.preventDefault();
      this.scroller.towards(field.element);
      return;
    }
    if (!field.element.contains(document.activeElement)) field.input.focus();
    if (field instanceof Slid && press.character.startsWith("arrow")) event.preventDefault();
    if (field.take(press)) {
      event.preventDefault(); // or else the digit would be typed into the next item
      this.#moveOn(field);
    } else if (field instanceof Slid && press.typed.trim()) {
      field.element.scrollIntoView({ block: "nearest" });
    }
  }

  /** @param {Field} field */
  #confirm(field) {
    const { fault } = field.read();
    field.complain(fault);
    if (!fault) this.#moveOn(field);
  }

  /** @param {Field} field */
  #moveOn(field) {
    const next = this.fields[this.fields.indexOf(field) + 1];
    (next?.input ?? this.next).focus({ preventScroll: true });
    (next?.element ?? this.next).scrollIntoView({ block: "nearest" });
  }

  /** @param {"next" | "back"} way */
  #leave(way) {
    if (way === "next" && !this.scroller.hasShown(this.next)) return this.scroller.towards(this.next);
    for (const field of this.fields) {
      const { value, fault } = field.read();
      const isMissing = value === null && way === "next" && !field.item.optional;
      field.complain(fault || (isMissing ? say("form_missing") : ""));
    }
    const faulty = this.fields.find(({ complaint }) => complaint.textContent);
    if (!faulty) return this.give(way, performance.now());
    faulty.input.focus({ preventScroll: true });
    faulty.element.scrollIntoView({ block: "nearest" });
  }
}
