/** Playing one turn: showing its screens for whole refreshes, and taking the response by the events' own times. */

import { decode } from "./canvas.js";
import { byId, rounded } from "./dom.js";
import { FormPage } from "./form.js";
import { nextFrame, period, refreshes } from "./frames.js";
import { pressOf } from "./keys.js";
import { View } from "./view.js";
import { isAway, takeLosses, watch } from "./watch.js";

/** @import { Responder } from "./responder.js" */
/** @import { Answer, Timing, Turn } from "./types.js" */

/** A press can take a moment to reach the page. */
const LATE_PRESS_MS = 10;
const NEVER = Number.POSITIVE_INFINITY;
/** @type {Record<string, number>} */
const PAGE_KEYS = { space: 1, left: -1, backspace: -1 };

/** Its message is the word that says why. */
export class Paused extends Error {}

/** A turn with its images decoded and its screens laid out, so that nothing is made while one is timed. */
class Prepared {
  /** Whether any of it has been on view. */
  seen = false;
  /** @type {Timing[]} */
  timings = [];

  /** @param {Turn} turn @param {ImageBitmap[]} images @param {number} background */
  constructor(turn, images, background) {
    const { screens } = turn;
    this.turn = turn;
    this.images = images;
    this.arePages = screens.every((screen) => screen.kind === "show" && !screen.ms);
    const isForReading = !turn.in_trial && (this.arePages || screens[0].kind === "form");
    /** Words alone, outside a trial. They need neither the full screen nor any size, so nothing pauses them. */
    this.isLoose = isForReading && images.length === 0;
    this.views = screens.map((screen, index) => {
      const pageOf = this.arePages ? { page: index + 1, pages: screens.length } : { page: 1, pages: 1 };
      return new View(screen, images, pageOf, background, isForReading);
    });
    const last = screens[screens.length - 1];
    this.responder = this.views[screens.length - 1].responder;
    this.deadlineMs = last.kind === "show" || last.kind === "form" ? null : last.deadline_ms;
    /** Whether it would be spoilt by someone who looks away. */
    this.isTimed = this.deadlineMs !== null || screens.some((screen) => screen.ms);
    byId("stage").append(...this.views.map((view) => view.element));
    for (const view of this.views) view.layOut();
  }

  discard() {
    for (const view of this.views) view.element.remove();
    for (const image of this.images) image.close();
  }
}

export class Stage {
  /** When the session began, on the clock of the frames. */
  zero = 0;
  #now = 0;
  /** @type {View | null} */
  #view = null;
  /** Until when the mark of the last answer stays. */
  #heldUntil = 0;
  /** @type {Prepared | null} */
  #playing = null;
  /** @type {Set<Prepared>} */
  #prepared = new Set();

  /** @param {number} background */
  constructor(background) {
    this.background = background;
    addEventListener("keydown", (event) => this.#takeKey(event));
  }

  /** @param {Turn} turn */
  async prepare(turn) {
    const prepared = new Prepared(turn, await Promise.all(turn.images.map(decode)), this.background);
    this.#prepared.add(prepared);
    return prepared;
  }

  layOutAgain() {
    for (const { views } of this.#prepared) for (const view of views) view.layOut();
  }

  /** For good. The turn that is playing takes no more answers. */
  stop() {
    this.#playing?.responder?.reset();
    this.#playing = null;
    watch.counting = false;
    byId("stage").hidden = true;
  }

  /** @param {KeyboardEvent} event */
  #takeKey(event) {
    const press = pressOf(event);
    const responder = this.#playing?.responder;
    if (!press || !watch.counting) return;
    if (responder instanceof FormPage) return responder.takeKey(press, event);
    if (event.target instanceof HTMLTextAreaElement) return;
    const scrolls = this.#view?.element.matches(".scrolls") && (press.key === "up" || press.key === "down");
    if (!scrolls && (event.key.length === 1 || /^(Arrow|Backspace|Enter)/.test(event.key))) event.preventDefault();
    document.body.classList.add("by-keys");
    const wouldGoOn = this.#view?.responder ? event.defaultPrevented || scrolls : press.key === "space";
    if (wouldGoOn && this.#view?.scrollsOn()) return event.preventDefault();
    if (responder?.isOpenAt(press.time)) responder.take(press);
    if (Object.hasOwn(PAGE_KEYS, press.key) && !press.repeat) {
      this.#view?.turned(PAGE_KEYS[press.key], press.time);
    }
  }

  /**
   * Returns as soon as the answer is known, while its mark may still be up, so that the network can use that time.
   * After `Paused` it is played again from its start, and the answer says if anything had been seen.
   * @param {Prepared} prepared
   * @returns {Promise<Answer>}
   */
  async play(prepared) {
    const { turn, views, responder, timings } = prepared;
    const repeated = prepared.seen;
    do this.#now = await nextFrame();
    while (this.#isHeld(this.#now));
    this.#playing = prepared;
    watch.wasAway = isAway();
    try {
      responder?.reset();
      this.#heedPause(true);
      for (let index = 0; index < views.length; ) index += await this.#playScreen(prepared, index);
    } catch (error) {
      responder?.reset();
      this.#put(null);
      throw error;
    } finally {
      this.#playing = null;
    }
    if (responder instanceof FormPage) {
      void this.#linger(prepared);
      const given = { answers: responder.answers(), back: responder.value === "back" };
      return { place: turn.place, value: null, rt_ms: null, repeated, timings, ...given };
    }
    const value = responder?.value ?? null;
    // What is drawn in a frame appears at the next refresh, at the earliest. RTs and deadlines count from there.
    const rt_ms =
      responder && value !== null ? rounded(Math.max(responder.time - responder.opened - period, 0), 2) : null;
    void this.#linger(prepared);
    return { place: turn.place, value, rt_ms, repeated, timings };
  }

  /**
   * Returns in the frame in which the screen must give way, with how many screens to go on by.
   * @param {Prepared} prepared @param {number} index
   */
  async #playScreen(prepared, index) {
    const { responder, turn, timings } = prepared;
    const view = prepared.views[index];
    const onset = this.#now;
    prepared.seen ||= view.screen.parts.length > 0 || view.responder !== null;
    this.#put(view);
    if (index === turn.response_from) responder?.open(onset, prepared.deadlineMs && prepared.deadlineMs + period);
    let by = 1;
    let shown = { offset: onset, dropped: /** @type {number | null} */ (null) };
    if (view.responder) {
      shown = await this.#ask(view, view.responder);
    } else if (view.screen.ms) {
      shown = await this.#expose(view, view.exposure);
    } else {
      by = await this.#turnPage(view, prepared.arePages && index > 0, responder);
      shown.offset = this.#now;
    }
    // A page may be read twice, and a turn played again after a pause. What was lost on the way still counts.
    const { focus_losses, fullscreen_exits, resizes } = takeLosses();
    const earlier = timings[index] ?? { focus_losses: 0, fullscreen_exits: 0, resizes: 0 };
    timings[index] = {
      onset_ms: rounded(Math.max(onset - this.zero, 0), 2),
      duration_ms: rounded(shown.offset - onset, 2),
      dropped_frames: shown.dropped,
      size_deg: view.screen.degrees,
      focus_losses: earlier.focus_losses + focus_losses,
      fullscreen_exits: earlier.fullscreen_exits + fullscreen_exits,
      resizes: earlier.resizes + resizes,
    };
    return by;
  }

  /** @param {View | null} view */
  #put(view) {
    this.#view?.hide();
    this.#view = view;
    view?.show();
  }

  /** Screens that follow an answer run to their end, so that a finished trial is kept. @param {boolean} waiting */
  #heedPause(waiting) {
    const playing = this.#playing;
    if (!playing || playing.isLoose || !(waiting || playing.responder?.value === null)) return;
    if (watch.wantsPause) throw new Paused(watch.wantsPause);
    if (playing.isTimed && watch.wasAway) throw new Paused("web_paused_away");
  }

  /**
   * Hold a screen for so many refreshes, or until `isDone`. They are counted by the frames' times, so that one that
   * is dropped does not lengthen the screen.
   * @param {View} view @param {number} count
   */
  async #expose(view, count, isDone = () => false) {
    const onset = this.#now;
    let dropped = 0;
    for (let passed = 0; passed < count && !isDone(); passed = Math.round((this.#now - onset) / period)) {
      view.advance(passed);
      const previous = this.#now;
      this.#now = await nextFrame();
      dropped += refreshes(this.#now - previous) - 1;
      this.#heedPause(count === NEVER && !isDone());
    }
    return { offset: this.#now, dropped: count === NEVER ? null : dropped };
  }

  /** @param {Responder | null} responder */
  #isSettled(responder) {
    return responder !== null && (responder.value !== null || this.#now > responder.due + LATE_PRESS_MS);
  }

  /**
   * Wait for Space. Within the response window, an answer or the deadline also ends a screen that has no time.
   * @param {View} view @param {boolean} mayGoBack @param {Responder | null} responder
   */
  async #turnPage(view, mayGoBack, responder) {
    const onset = this.#now;
    let step = 0;
    view.turned = (by, time) => {
      if (time > onset && (mayGoBack || by > 0)) step = by;
    };
    await this.#expose(view, NEVER, () => step !== 0 || this.#isSettled(responder));
    return step || 1;
  }

  /**
   * An early key counts, by its own time, but shortens no exposure. A deadline ends the question's own.
   * @param {View} view @param {Responder} responder
   */
  async #ask(view, responder) {
    const isSettled = () => this.#isSettled(responder);
    const leftMs = responder.due - period - this.#now;
    let shown = { offset: this.#now, dropped: /** @type {number | null} */ (null) };
    if (leftMs <= 0) {
      this.#put(responder.value === null ? null : view);
    } else if (view.screen.ms && view.screen.parts.length > 0) {
      shown = await this.#expose(view, Math.min(view.exposure, refreshes(leftMs)));
    } else {
      return this.#expose(view, NEVER, isSettled);
    }
    view.removeParts();
    while (!isSettled()) {
      this.#now = await nextFrame();
      this.#heedPause(false);
    }
    return shown;
  }

  /** @param {number} time */
  #isHeld(time) {
    return time < this.#heldUntil - period / 2;
  }

  /** Mark the answer for its time. The screen is then blank, unless the next turn has begun. @param {Prepared} prepared */
  async #linger(prepared) {
    const { responder } = prepared;
    const view = this.#view;
    if (responder?.lingerMs && responder.value !== null) {
      view?.removeParts();
      responder.mark();
      this.#heldUntil = this.#now + refreshes(responder.lingerMs) * period;
      for (let now = this.#now; this.#isHeld(now); ) now = await nextFrame();
    }
    if (this.#view === view) this.#put(null);
    this.#prepared.delete(prepared);
    prepared.discard();
  }
}
