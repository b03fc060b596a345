/**
 * The size of the screen's pixels, from a bank card, and the viewing distance, from the blind spot or as stated.
 * The method is the virtual chinrest of Li, Joo, Yeatman and Reinecke (2020), Scientific Reports 10.
 */

import { surface } from "./canvas.js";
import { isTouchOnly, make, paragraph, rounded, say } from "./dom.js";
import { complaintLine } from "./entries.js";
import { median, nextFrame } from "./frames.js";
import { ask, askForm, button, dismiss, onKey, tell } from "./notices.js";
import { readNumber } from "./rules.js";

/** @import { Calibration, Study } from "./types.js" */

const CARD_CM = 8.56;
/** In CSS pixels. The picture starts far too small, so that it cannot pass for a match. */
const SMALLEST_CARD = 120;
const BLIND_SPOT_RAD = (13.5 * Math.PI) / 180;
const SWEEPS = 5;
const SWEEP_CM_PER_S = 3;

/** The screen's pixels in a centimetre. */
export async function matchCard() {
  const card = make("div", "card");
  const slider = make("input", "");
  const widest = Math.max(Math.min(innerWidth - 40, 900), 400);
  Object.assign(slider, { type: "range", min: SMALLEST_CARD, max: widest, value: SMALLEST_CARD });
  slider.ariaLabel = say("web_card");
  const complaint = complaintLine();
  slider.oninput = () => {
    card.style.setProperty("width", `${slider.value}px`);
    complaint.textContent = "";
  };
  while (Number(slider.value) === SMALLEST_CARD) {
    const asked = ask("web_continue", say("web_card"), slider, complaint, make("div", "card-room", card));
    slider.focus();
    await asked;
    complaint.textContent = say("web_card_untouched");
  }
  return rounded((Number(slider.value) * surface.ratio) / CARD_CM, 3);
}

/**
 * @param {number} px_per_cm
 * @param {Study} study
 * @returns {Promise<Calibration>}
 */
export async function takeDistance(px_per_cm, { options, distance_rules: rules }) {
  const measured = options.distance === "measured" && !isTouchOnly() ? await findBlindSpot(px_per_cm) : null;
  if (measured !== null && measured >= rules.min && measured <= rules.max) {
    return { px_per_cm, distance_cm: rounded(measured, 1), distance_from: "measured" };
  }
  const input = Object.assign(make("input", ""), { inputMode: "decimal", autocomplete: "off" });
  const complaint = complaintLine();
  for (;;) {
    await askForm(paragraph(say("web_distance")), make("label", "", say("web_distance_unit"), input), complaint);
    const { value, fault } = readNumber(rules, input.value);
    if (value !== null) return { px_per_cm, distance_cm: value, distance_from: "stated" };
    complaint.textContent = fault;
  }
}

/** The distance in cm, or null for someone who would rather type it. @param {number} pxPerCm */
async function findBlindSpot(pxPerCm) {
  const dot = make("div", "dot");
  const lane = make("div", "lane", dot, make("div", "square"));
  const count = paragraph("", "small dim");
  const offsetsCm = /** @type {number[]} */ ([]);
  let isDeclined = false;
  /** @type {number | null} */
  let started = null;
  let offsetCm = 0;
  const decline = button("web_type_instead", () => (isDeclined = true), "");
  onKey(tell(say("web_blind_spot"), lane, count, decline), (key) => {
    if (key !== "space") return false;
    if (started !== null) offsetsCm.push(offsetCm);
    started = performance.now();
    return true;
  });
  while (offsetsCm.length < SWEEPS && !isDeclined) {
    const now = await nextFrame();
    const travelledCm = started === null ? 0 : (Math.max(now - started, 0) / 1000) * SWEEP_CM_PER_S;
    const cssPerCm = pxPerCm / surface.ratio; // which a zoom changes
    offsetCm = 1 + (travelledCm % (lane.clientWidth / cssPerCm - 2));
    dot.style.translate = `${-offsetCm * cssPerCm}px`;
    count.textContent = started === null ? say("go_on") : `${offsetsCm.length + 1} / ${SWEEPS}`;
  }
  dismiss();
  return isDeclined ? null : median(offsetsCm) / Math.tan(BLIND_SPOT_RAD);
}
