/**
 * The size of the screen's pixels, from a bank card, and the viewing distance, from the blind spot or as stated.
 * The method is the virtual chinrest of Li, Joo, Yeatman and Reinecke (2020), Scientific Reports 10.
 */

import { surface } from "./canvas.js";
import { isTouchOnly, make, paragraph, rounded, say } from "./dom.js";
import { median, nextFrame } from "./frames.js";
import { ask, askForm, button, dismiss, onKey, tell } from "./notices.js";
import { tan } from "./sizes.js";

/** @import { Calibration } from "./types.js" */

const CARD_CM = 8.56;
const BLIND_SPOT_DEG = 13.5;
const SWEEPS = 5;
const SWEEP_CM_PER_S = 3;
const DISTANCE_CM = { min: 20, max: 200 };

/** The screen's pixels in a centimetre. */
export async function matchCard() {
  const card = make("div", "card");
  const slider = make("input", "");
  Object.assign(slider, { type: "range", min: "120", max: String(Math.max(Math.min(innerWidth - 40, 900), 400)) });
  Object.assign(slider, { value: "324", ariaLabel: say("web_card") });
  slider.oninput = () => card.style.setProperty("width", `${slider.value}px`);
  await ask("web_continue", say("web_card"), slider, make("div", "card-room", card));
  return rounded((Number(slider.value) * surface.ratio) / CARD_CM, 3);
}

/**
 * @param {number} px_per_cm
 * @param {"measured" | "stated"} how
 * @returns {Promise<Calibration>}
 */
export async function takeDistance(px_per_cm, how) {
  const measured = how === "measured" && !isTouchOnly() ? await findBlindSpot(px_per_cm / surface.ratio) : null;
  if (measured !== null && measured >= DISTANCE_CM.min && measured <= DISTANCE_CM.max) {
    return { px_per_cm, distance_cm: rounded(measured, 1), distance_from: "measured" };
  }
  const input = Object.assign(make("input", ""), { type: "number", step: "any", required: true, ...DISTANCE_CM });
  await askForm(paragraph(say("web_distance")), make("label", "", say("web_distance_unit"), input));
  return { px_per_cm, distance_cm: input.valueAsNumber, distance_from: "stated" };
}

/** The distance in cm, or null for someone who would rather type it. @param {number} cssPerCm */
async function findBlindSpot(cssPerCm) {
  const dot = make("div", "dot");
  const lane = make("div", "lane", dot, make("div", "square"));
  const count = paragraph("", "small dim");
  const offsetsCm = /** @type {number[]} */ ([]);
  let isDeclined = false;
  /** @type {number | null} */
  let started = null;
  let offset = 0;
  const decline = button("web_type_instead", () => (isDeclined = true), "");
  onKey(tell(say("web_blind_spot"), lane, count, decline), (key) => {
    if (key !== "space") return false;
    if (started !== null) offsetsCm.push(offset / cssPerCm);
    started = performance.now();
    return true;
  });
  while (offsetsCm.length < SWEEPS && !isDeclined) {
    const now = await nextFrame();
    const travelledCm = started === null ? 0 : (Math.max(now - started, 0) / 1000) * SWEEP_CM_PER_S;
    offset = cssPerCm + ((travelledCm * cssPerCm) % (lane.clientWidth - 2 * cssPerCm));
    dot.style.translate = `${-offset}px`;
    count.textContent = started === null ? say("go_on") : `${offsetsCm.length + 1} / ${SWEEPS}`;
  }
  dismiss();
  return isDeclined ? null : median(offsetsCm) / tan(BLIND_SPOT_DEG);
}
