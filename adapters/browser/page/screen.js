/** Getting the screen ready for the session, and again after each pause. */

import { matchCard, takeDistance } from "./calibration.js";
import { surface } from "./canvas.js";
import { browserName } from "./checks.js";
import { rounded, say } from "./dom.js";
import { endUnsuitable } from "./endings.js";
import { nextFrame, period } from "./frames.js";
import { ask, button } from "./notices.js";
import { calibrate, chooseMagnification, hasRoom, sizes } from "./sizes.js";
import { isPinched, watch } from "./watch.js";

/** @import { Kept } from "./connection.js" */
/** @import { Study } from "./types.js" */

/** Going to the full screen is animated on some systems. */
const SETTLED_MS = 400;
/** Whether the browser gave the full screen when the person last agreed to go on. */
let hadFullScreen = false;

/** Must follow a click or a key. A browser that refuses goes on in its window. @param {Study} study */
async function fillScreen(study) {
  if (!study.options.fullscreen || !document.fullscreenEnabled || document.fullscreenElement) return;
  await document.documentElement.requestFullscreen({ navigationUI: "hide" }).catch(() => {});
  let [size, since] = ["", 0];
  for (let now = await nextFrame(); !size || now - since < SETTLED_MS; now = await nextFrame()) {
    if (size !== JSON.stringify(surface)) [size, since] = [JSON.stringify(surface), now];
  }
}

/** @param {Study} study @param {() => boolean} isLargeEnough */
async function insistOnRoom(study, isLargeEnough) {
  for (;;) {
    await fillScreen(study);
    // A key can come before the canvas has followed a change of size, which it does at the end of a frame.
    await nextFrame();
    await nextFrame();
    hadFullScreen = document.fullscreenElement !== null;
    if (!isPinched() && isLargeEnough()) return;
    await askAgain(study, say("web_too_small"));
  }
}

/** @param {Study} study @param {string} why */
function askAgain(study, why) {
  return ask(
    "web_try_again",
    why,
    button("web_give_up", () => endUnsuitable(study, why), "aside"),
  );
}

/**
 * Returns only if the screen can show the study. Nothing has been sent to the server by then.
 * @param {Study} study @param {Kept} kept @param {boolean} returning
 */
export async function setUpScreen(study, kept, returning) {
  const pixels = () => Math.round(Math.max(screen.width, screen.height) * surface.ratio);
  const earlier = returning ? kept.get("sizes") : null;
  const choose = (shapes = study.shapes) => chooseMagnification({ ...study, shapes }, earlier?.magnification ?? null);
  await insistOnRoom(study, () => choose(study.shapes.filter((shape) => !shape.size_deg)));
  if (earlier?.pixels === pixels() && earlier.calibration) await calibrate(study, earlier.calibration);
  const needsDegrees = study.options.calibrate || study.shapes.some((shape) => shape.size_deg);
  let pxPerCm = 0;
  while (needsDegrees && !sizes.calibration) {
    pxPerCm ||= await matchCard();
    const better = await calibrate(study, await takeDistance(pxPerCm, study));
    await fillScreen(study);
    if (better === null && choose()) break;
    await askAgain(study, better === null ? say("web_too_far") : say("web_move", { cm: Math.round(better) }));
    sizes.calibration = null;
  }
  await insistOnRoom(study, choose);
  kept.set("sizes", { ...sizes, pixels: pixels() });
}

/**
 * The word that says what keeps a trial from being shown, or "". What was lost on a form or at a check counts too.
 * @param {Study} study @param {boolean} isForTyping
 */
export async function obstacle(study, isForTyping) {
  if (watch.leftToType) {
    if (isForTyping) return "";
    const wasCounting = watch.counting;
    watch.counting = false;
    await fillScreen(study); // the tap that sent the text usually still allows it
    watch.counting = wasCounting;
  }
  if (hadFullScreen && !document.fullscreenElement) return "web_paused_fullscreen";
  return isPinched() || !hasRoom(study.shapes) ? "web_paused_size" : "";
}

/** Nothing is counted while the participant is told why the study waits. @param {Study} study @param {string} word */
export async function pause(study, word) {
  watch.counting = false;
  await ask("web_continue", say(word));
  await insistOnRoom(study, () => hasRoom(study.shapes));
  watch.wantsPause = "";
  watch.counting = true;
}

/** What session.json records, as `Display` of incoming.py. @param {boolean} keysChecked */
export function describeDisplay(keysChecked) {
  return {
    browser: browserName(),
    refresh_hz: rounded(Math.min(Math.max(1000 / period, 1), 2000), 2),
    width_px: surface.width,
    height_px: surface.height,
    pixel_ratio: rounded(surface.ratio, 4),
    pixel_route: surface.route,
    pixel_check: "passed",
    magnification: sizes.magnification,
    fullscreen: document.fullscreenElement !== null,
    touch: navigator.maxTouchPoints > 0,
    key_check: keysChecked ? "passed" : "skipped",
    ...sizes.calibration,
  };
}
