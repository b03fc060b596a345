/** Counting each loss of focus, full screen or size, and noticing what must pause a trial. */

/** @import { Losses } from "./types.js" */

const none = () => ({ focus_losses: 0, fullscreen_exits: 0, resizes: 0 });
/** Dragging a window's edge is one change, however many sizes it passes through. */
const ONE_RESIZE_MS = 500;
const KEYBOARD_MS = 1000;

export const watch = {
  /** Off before the first screen and during a pause, when the page itself changes these things. */
  counting: false,
  /** The word that says why, if Escape was pressed, the full screen was left, or the window has become too small. */
  wantsPause: "",
  /** A tablet leaves the full screen by itself to show its keyboard. That is neither counted nor paused for. */
  leftToType: false,
  /** Keys went elsewhere, or the page could not be seen, since this was last cleared. */
  wasAway: false,
};
let losses = none();
let away = false;
let resized = Number.NEGATIVE_INFINITY;
let focused = Number.NEGATIVE_INFINITY;

/** Whether it may be a keyboard on the screen that changes the page. */
function isTyping() {
  const hasField = document.activeElement?.matches("textarea, input:not([type])") ?? false;
  return hasField && (navigator.maxTouchPoints > 0 || performance.now() - focused < KEYBOARD_MS);
}

/** What has been counted since the last call. @returns {Losses} */
export function takeLosses() {
  const taken = losses;
  losses = none();
  return taken;
}

export function isAway() {
  return document.hidden || !document.hasFocus();
}

function noteFocus() {
  const now = isAway();
  if (now && !away && watch.counting) {
    losses.focus_losses++;
    watch.wasAway = true;
  }
  away = now;
}

/** @param {boolean} hasRoom */
export function noteResize(hasRoom) {
  if (!watch.counting || isTyping()) return;
  if (performance.now() - resized > ONE_RESIZE_MS) losses.resizes++;
  resized = performance.now();
  if (!hasRoom) watch.wantsPause ||= "web_paused_size";
}

/** A pinch has enlarged the page, so its pixels are no longer the screen's. */
export function isPinched() {
  return Math.abs((visualViewport?.scale ?? 1) - 1) > 0.001;
}

addEventListener("blur", noteFocus);
addEventListener("focus", noteFocus);
document.addEventListener("visibilitychange", noteFocus);
visualViewport?.addEventListener("resize", () => isPinched() && noteResize(false));
document.addEventListener("fullscreenchange", () => {
  watch.leftToType = !document.fullscreenElement && isTyping();
  if (document.fullscreenElement || !watch.counting || watch.leftToType) return;
  losses.fullscreen_exits++;
  watch.wantsPause = "web_paused_fullscreen";
});
addEventListener("focusin", () => (focused = performance.now()), true);
addEventListener("keydown", (event) => {
  if (event.key === "Escape" && !event.isComposing && watch.counting) watch.wantsPause ||= "web_paused";
});
