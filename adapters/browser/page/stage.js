/** Playing one turn: showing its screens for whole refreshes, and taking the response by the events' own times. */

import { decode } from "./canvas.js";
import { byId, rounded } from "./dom.js";
import { FormPage } from "./form.js";
import { nextFrame, period, refreshes } from "./frames.js";
import { pressOf } from "./keys.js";
import { View } from "./view.js";
import { isAway, takeLosses, watch } from "./watch.js";

/** @import { Responder } from "./responder.js" */
/** @import { Answer, Filling, Lead, Start, Timing, Turn } from "./types.js" */

/** @typedef {{block: number, time: number, skipped: number}} Zero */

/** A press can take a moment to reach the page. */
const LATE_PRESS_MS = 10;
/** Of a refresh. Rounding to the nearest one is off by up to half, and one that is missed by a whole. */
const SLACK = 0.6;
const NEVER = Number.POSITIVE_INFINITY;
/** @type {Record<string, number>} */
const PAGE_KEYS = { space: 1, left: -1, backspace: -1 };

/** A delay, or 0 if it is no more than the display's own. @param {number} ms */
function beyondSlack(ms) {
  return ms > SLACK * period ? rounded(ms, 2) : 0;
}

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
    this.isTimed = this.deadlineMs !== null || turn.start !== null || screens.some((screen) => screen.ms);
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
  /** The cross that stands between trials. @type {View | null} */
  #cross = null;
  /** What was shown ahead of the turn that is on its way. @type {(Lead & {onset: number}) | null} */
  #lead = null;
  /** When the last turn ended, if a trial was to follow at once. @type {number | null} */
  #ended = null;
  /** `skipped` is how much of the block's schedule was played before a pause. @type {Zero | null} */
  #clock = null;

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
    this.#cross?.layOut();
  }

  /** After a pause nothing is due, and a clock needs a new zero. */
  breakOff() {
    if (this.#lead) this.#put(null);
    this.#lead = this.#ended = this.#clock = null;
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
      const { onset, ...began } = await this.#begin(turn);
      for (let index = await this.#playScreen(prepared, 0, onset); index < views.length; ) {
        index += await this.#playScreen(prepared, index, this.#now);
      }
      if (turn.opens_trial) Object.assign(timings[0], began);
    } catch (error) {
      responder?.reset();
      this.breakOff();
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
   * Returns in the frame of the turn's first screen, with its onset. That is earlier if it was shown ahead.
   * @param {Turn} turn
   */
  async #begin({ start, screens: [first] }) {
    const lead = this.#lead;
    this.#lead = null;
    if (start) return this.#waitFor(start, lead?.until_ms ? lead.onset : null);
    const isFilling = first.kind === "show" && first.ms && first.parts.length === 0;
    if (lead?.ms && isFilling && first.style === (lead.shows === "blank" ? "plain" : lead.shows)) {
      return { onset: lead.onset, late_ms: 0 };
    }
    return { onset: this.#now, late_ms: beyondSlack(this.#now - (this.#ended ?? this.#now)) };
  }

  /** @param {Start} start @param {number | null} since When the clock's own screen appeared, if it has. */
  async #waitFor({ block, at_ms, first_ms, wait }, since) {
    if (this.#clock?.block !== block) this.#clock = { block, time: this.#now, skipped: at_ms - first_ms };
    const { time, skipped } = this.#clock;
    const due = time + at_ms - skipped;
    while (this.#now < due - period / 2) {
      if (since === null) this.#fill(wait);
      since ??= this.#now;
      this.#now = await nextFrame();
      this.#heedPause(true);
    }
    return {
      onset: this.#now,
      late_ms: beyondSlack(this.#now - due),
      zero_ms: rounded(Math.max(time - this.zero, 0), 2),
      wait_ms: since === null || since >= this.#now ? null : rounded(this.#now - since, 2),
    };
  }

  /** @param {Filling} filling */
  #fill(filling) {
    if (filling === "fixation" && !this.#cross) {
      const look = { parts: [], times: 1, degrees: null, ms: NEVER, progress: null };
      const page = { page: 1, pages: 1 };
      this.#cross = new View({ kind: "show", style: "fixation", ...look }, [], page, this.background, false);
      byId("stage").append(this.#cross.element);
      this.#cross.layOut();
    }
    this.#put(filling === "fixation" ? this.#cross : null);
  }

  /**
   * Returns in the frame in which the screen must give way, with how many screens to go on by.
   * @param {Prepared} prepared @param {number} index @param {number} onset
   */
  async #playScreen(prepared, index, onset) {
    const { responder, turn, timings } = prepared;
    const view = prepared.views[index];
    prepared.seen ||= view.screen.parts.length > 0 || view.responder !== null;
    this.#put(view);
    if (index === turn.response_from) responder?.open(onset, prepared.deadlineMs && prepared.deadlineMs + period);
    let by = 1;
    let shown = { offset: onset, dropped: /** @type {number | null} */ (null), overrun: 0 };
    if (view.responder) {
      shown = await this.#ask(view, view.responder);
    } else if (view.screen.ms) {
      shown = await this.#expose(view, view.exposure, () => false, onset);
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
      overrun_ms: rounded(shown.overrun * period, 2),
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
   * is dropped does not lengthen the screen. The `overrun` is the most by which it, or a clip's frame, stayed too long.
   * @param {View} view @param {number} count
   */
  async #expose(view, count, isDone = () => false, onset = this.#now) {
    const since = () => Math.round((this.#now - onset) / period);
    let dropped = 0;
    let overrun = Math.max(since() - count, 0);
    for (let passed = since(); passed < count && !isDone(); passed = since()) {
      view.advance(passed);
      const previous = this.#now;
      this.#now = await nextFrame();
      dropped += refreshes(this.#now - previous) - 1;
      overrun = Math.max(overrun, since() - Math.min(view.nextChange(passed), count));
      this.#heedPause(count === NEVER && !isDone());
    }
    return { offset: this.#now, dropped: count === NEVER ? null : dropped, overrun };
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
    let shown = { offset: this.#now, dropped: /** @type {number | null} */ (null), overrun: 0 };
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

  /**
   * Mark the answer for its time. Then show how the next trial begins, if that is known, so that the network leaves
   * no gap. Otherwise the screen is blank until the next turn comes.
   * @param {Prepared} prepared
   */
  async #linger(prepared) {
    const { responder, turn } = prepared;
    const view = this.#view;
    let now = this.#now;
    if (responder?.lingerMs && responder.value !== null) {
      view?.removeParts();
      responder.mark();
      this.#heldUntil = this.#now + refreshes(responder.lingerMs) * period;
      while (this.#isHeld(now)) now = await nextFrame();
    }
    if (this.#view === view) {
      const isSure = turn.lead && watch.counting && (turn.lead.after_timeout || responder?.value !== null);
      this.#lead = turn.lead && isSure ? { ...turn.lead, onset: now } : null;
      this.#ended = turn.in_trial && watch.counting && !this.#lead ? now : null;
      this.#fill(this.#lead?.shows ?? "blank");
    }
    this.#prepared.delete(prepared);
    prepared.discard();
  }
}
