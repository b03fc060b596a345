/** One screen, built and laid out before it is due. Its words are elements, and its images go on the canvas. */

import { boxOf, clear, draw, surface } from "./canvas.js";
import { noteNewScreen } from "./clicks.js";
import { crossBox, crossImage, crossOn, inkOn, overlap } from "./cross.js";
import { hintFor, make, onPress, pad, paragraph, say } from "./dom.js";
import { AngleDial, FreeText, LongScale, TypedNumber } from "./entries.js";
import { FormPage } from "./form.js";
import { refreshes } from "./frames.js";
import { Choice, ShortScale } from "./pickers.js";
import { Scroller } from "./scroller.js";

/** @import { Box } from "./canvas.js" */
/** @import { Responder } from "./responder.js" */
/** @import { Form, Screen, Show } from "./types.js" */

/**
 * @typedef {object} Picture An image or a clip.
 * @property {HTMLElement} slot Keeps its room among the words.
 * @property {ImageBitmap[]} frames
 * @property {number} frameMs 0 for an image.
 * @property {number} width
 * @property {number} height
 * @property {Box} place
 * @property {(HTMLCanvasElement | null)[]} crosses What shows of the fixation cross on each frame.
 */

const TEXT_SHARES = [1, 0.85, 0.7, 0.6];
const SMALLEST_TEXT_PX = 14;

export class View {
  element = make("section", "screen");
  /** @type {Picture[]} */
  pictures = [];
  /** @type {Responder | null} */
  responder = null;
  /** Called for a key or a click that turns the page: 1 on, or -1 back. @type {(by: number, time: number) => void} */
  turned = () => {};
  scroller = new Scroller(this.element);
  /** @type {{box: Box, image: HTMLCanvasElement, withParts: boolean, withoutParts: boolean} | null} */
  #cross = null;
  /** Which frame of each picture is on the canvas. Undefined where a clip has ended. @type {number[]} */
  #showing = [];

  /**
   * @param {Screen} screen
   * @param {ImageBitmap[]} images
   * @param {{page: number, pages: number}} pageOf
   * @param {number} background
   * @param {boolean} isForReading Its text has a size of its own, which grows with the zoom, and it scrolls if need be.
   */
  constructor(screen, images, pageOf, background, isForReading) {
    this.screen = screen;
    this.background = background;
    const [above, middle, below] = ["above", "middle", "below"].map((name) => make("div", name));
    const parts = this.#parts(images);
    middle.append(parts);
    this.element.prepend(make("div", "rows", above, middle, below));
    this.element.classList.toggle("reading", isForReading);
    this.element.tabIndex = -1;
    this.element.dataset.kind = screen.kind;
    this.element.addEventListener("scroll", () => this.#place());
    if (screen.kind === "show") {
      this.#furnish(screen, parts, below, pageOf);
      return;
    }
    if (screen.kind === "form") {
      this.responder = new FormPage(screen, this.scroller);
      middle.append(this.responder.element);
      return;
    }
    this.responder = responderFor(screen, this.pictures.at(-1));
    const question = screen.question ? [paragraph(screen.question, "question")] : [];
    const control = this.responder.element;
    if (screen.parts.length === 0 || screen.kind === "rate") {
      middle.append(...question, control);
    } else {
      above.append(...question);
      (screen.kind === "dial" ? middle : below).append(control);
      if (screen.kind === "dial") middle.classList.add(screen.ms ? "in-turn" : "together");
    }
    if (this.responder.hint) below.append(make("footer", "", paragraph(this.responder.hint)));
  }

  /** From the top down, with neighbouring images in a row. @param {ImageBitmap[]} images */
  #parts(images) {
    const parts = make("div", "parts");
    for (const part of this.screen.parts) {
      if ("text" in part) {
        parts.append(paragraph(part.text));
        continue;
      }
      if (!parts.lastElementChild?.matches(".pictures")) parts.append(make("div", "pictures"));
      const frames = part.frames.map((index) => images[index]);
      const { width, height } = frames[0];
      const [slot, place] = [make("div", "slot"), { left: 0, top: 0, width, height }];
      parts.lastElementChild?.append(slot);
      this.pictures.push({ slot, frames, frameMs: part.frame_ms ?? 0, width, height, place, crosses: [] });
    }
    return parts;
  }

  /** @param {Show} screen @param {HTMLElement} parts @param {HTMLElement} below @param {{page: number, pages: number}} pageOf */
  #furnish(screen, parts, below, { page, pages }) {
    if (screen.style === "rest" && screen.parts.length === 0) parts.append(paragraph(say("rest")));
    if (screen.progress !== null) {
      const bar = make("div", "bar");
      bar.style.setProperty("--done", String(screen.progress));
      parts.append(bar, paragraph(say("progress", { percent: Math.floor(screen.progress * 100) }), "small dim"));
    }
    if (screen.ms) return;
    const [back, on] = [pad("back", hintFor("go_back")), pad("on", hintFor("go_on"))];
    onPress(back, (time) => this.turned(-1, time));
    onPress(on, (time) => this.turned(1, time));
    onPress(this.element, (time) => this.element.matches(".scrolls") || this.turned(1, time));
    const footer = make("footer", "", on);
    if (pages > 1) footer.prepend(paragraph(say("page", { page, pages })));
    if (page > 1) footer.prepend(back);
    below.append(footer);
  }

  /** With smaller text if it does not fit otherwise. What still does not fit can be scrolled. */
  layOut() {
    const { times } = this.screen;
    for (const { slot, place, width, height } of this.pictures) {
      Object.assign(place, { width: width * times, height: height * times });
      slot.style.width = `${place.width / surface.ratio}px`;
      slot.style.height = `${place.height / surface.ratio}px`;
    }
    const { element } = this;
    const fits = () => {
      this.responder?.layOut();
      return element.scrollHeight <= element.clientHeight + 1 && element.scrollWidth <= element.clientWidth + 1;
    };
    if (element.matches(".reading")) {
      element.classList.toggle("scrolls", this.screen.kind === "form" || !fits());
      this.responder?.layOut();
    } else {
      const full = Number.parseFloat(getComputedStyle(document.body).fontSize);
      const mayScroll = this.pictures.length === 0 && !this.screen.ms;
      element.classList.remove("scrolls");
      const isFitted = TEXT_SHARES.slice(0, mayScroll ? 2 : undefined).some((share) => {
        element.style.fontSize = `${Math.max(full * share, SMALLEST_TEXT_PX)}px`;
        return fits();
      });
      element.classList.toggle("scrolls", !isFitted);
      if (!isFitted) this.pictures[0]?.slot.scrollIntoView({ block: "nearest" });
    }
    element.tabIndex = element.matches(".scrolls") ? 0 : -1;
    this.scroller.update();
    this.#place();
  }

  /** If the end of a long screen has not been in view, scroll towards it and say so. A timed one cannot wait. */
  scrollsOn() {
    const end = this.responder?.element ?? this.element.querySelector(".parts");
    if (!end || this.screen.ms || !this.element.matches(".scrolls") || this.scroller.hasShown(end)) return false;
    this.scroller.towards(end);
    return true;
  }

  #place() {
    for (const { slot, place } of this.pictures) {
      const { left, top } = boxOf(slot);
      Object.assign(place, { left, top });
    }
    if (this.screen.fixation || (this.screen.kind === "show" && this.screen.style === "fixation")) this.#placeCross();
    if (this.element.matches(".shown")) this.#paint();
  }

  /** The cross gives way to words and controls altogether. */
  #placeCross() {
    const box = crossBox();
    const inTheWay = [...this.element.querySelectorAll(".text, button, textarea, .face, .echo")].filter((element) =>
      overlap(box, boxOf(element)),
    );
    const withParts = inTheWay.every((element) => element.closest(".in-turn .control"));
    const withoutParts = inTheWay.every((element) => element.closest(".parts"));
    this.#cross = { box, image: crossImage(box, inkOn(this.background)), withParts, withoutParts };
    for (const picture of this.pictures) {
      const { frames, place } = picture;
      picture.crosses = overlap(box, place) ? frames.map((frame) => crossOn(box, frame, place)) : [];
    }
  }

  /** How many refreshes the parts stay. Whole refreshes may stretch a clip, but never cost it a frame. */
  get exposure() {
    const { ms } = this.screen;
    if (!ms) return Number.POSITIVE_INFINITY;
    const own = refreshes(ms);
    const clips = this.pictures.filter(({ frameMs }) => frameMs);
    if (clips.length === 0) return own;
    const asked = Math.max(...clips.map(({ frames, frameMs }) => frames.length * frameMs));
    const held = Math.max(...clips.map(({ frames, frameMs }) => frames.length * refreshes(frameMs)));
    if (Math.abs(ms - asked) < 0.001) return held;
    return ms < asked ? Math.min(own, held) : Math.max(own, held);
  }

  show() {
    noteNewScreen();
    this.element.classList.add("shown");
    this.element.classList.remove("over");
    this.#showing = this.pictures.map(() => 0);
    if (this.element.matches(".scrolls") && this.screen.kind !== "write") this.element.focus();
    this.#paint();
  }

  /** Move any clips on. @param {number} passed Refreshes since the onset. */
  advance(passed) {
    const due = this.pictures.map(({ frameMs }) => frameMs && Math.floor(passed / refreshes(frameMs)));
    if (due.every((frame, index) => frame === this.#showing[index])) return;
    this.#showing = due;
    this.#paint();
  }

  /** The refresh at which a clip is next to move on. @param {number} passed Refreshes since the onset. */
  nextChange(passed) {
    const running = this.pictures.filter(
      ({ frames, frameMs }) => frameMs && passed < frames.length * refreshes(frameMs),
    );
    return Math.min(
      ...running.map(({ frameMs }) => (Math.floor(passed / refreshes(frameMs)) + 1) * refreshes(frameMs)),
    );
  }

  /** The question and its controls stay. A rating keeps its parts too. */
  removeParts() {
    if (this.screen.kind === "rate") return;
    this.element.classList.add("over");
    this.#paint();
  }

  hide() {
    this.element.classList.remove("shown");
    clear();
  }

  #paint() {
    clear();
    const isOver = this.element.matches(".over");
    const cross = (isOver ? this.#cross?.withoutParts : this.#cross?.withParts) ? this.#cross : null;
    if (cross) draw(cross.image, cross.box);
    if (isOver) return;
    this.pictures.forEach(({ frames, place, crosses }, index) => {
      const frame = this.#showing[index];
      if (frames[frame]) draw(frames[frame], place);
      if (cross && crosses[frame]) draw(crosses[frame], cross.box);
    });
  }
}

/** @param {Exclude<Screen, Show | Form>} screen @param {Picture | undefined} lastPicture @returns {Responder} */
function responderFor(screen, lastPicture) {
  switch (screen.kind) {
    case "choose":
      return new Choice(screen, lastPicture);
    case "rate":
      return screen.keys.length > 0 ? new ShortScale(screen) : new LongScale(screen);
    case "enter":
      return new TypedNumber(screen);
    case "dial":
      return new AngleDial(screen);
    case "write":
      return new FreeText(screen);
  }
}
