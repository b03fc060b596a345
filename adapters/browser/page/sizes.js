/** How many times images are magnified, and whether the screen has room for them. Degrees are the server's to work out. */

import { surface } from "./canvas.js";
import { send } from "./connection.js";

/** @import { Calibration, Shape, Study } from "./types.js" */

/** Both in CSS pixels. */
const SMALLEST_PAGE = { width: 600, height: 360 };
const SMALLEST_LINE = 30;

export const sizes = { magnification: 1, calibration: /** @type {Calibration | null} */ (null) };
/** The magnification of each shape that has a size in degrees. @type {Map<Shape, number | null>} */
let inDegrees = new Map();

/** As `Sizes` of incoming.py. */
export function sizesToSend() {
  const { magnification, calibration: known } = sizes;
  return { magnification, calibration: known && { px_per_cm: known.px_per_cm, distance_cm: known.distance_cm } };
}

/**
 * Take a calibration. If an image would then miss its size by more than is allowed, gives a distance at which it would not.
 * @param {Study} study @param {Calibration} calibration
 */
export async function calibrate({ shapes }, calibration) {
  sizes.calibration = calibration;
  const step = await send("sizes", sizesToSend().calibration ?? {});
  if (step.kind !== "sizes") throw new Error("the calibration was refused");
  inDegrees = new Map(shapes.map((shape, index) => [shape, step.times[index]]));
  return step.better_cm;
}

/** @param {Shape[]} shapes */
export function hasRoom(shapes) {
  const line = SMALLEST_LINE * surface.ratio;
  const fits = (/** @type {Shape} */ shape) => {
    const times = inDegrees.get(shape) ?? sizes.magnification;
    const across = shape.width * times + shape.gaps * line <= surface.width;
    return across && shape.height * times + shape.lines * line <= surface.height;
  };
  return innerWidth >= SMALLEST_PAGE.width && innerHeight >= SMALLEST_PAGE.height && shapes.every(fits);
}

/**
 * Pick the magnification for the session. An image pixel is as near a CSS pixel as fits, and never under half of one.
 * @param {Study} study
 * @param {number | null} earlier What this person had before a reload, which is kept if it fits.
 */
export function chooseMagnification(study, earlier) {
  const fixed = study.options.magnification;
  const tried = fixed ? [fixed] : [earlier ?? 0].filter(Boolean);
  for (let times = Math.max(Math.round(surface.ratio), 1); !fixed && times >= surface.ratio / 2; times--) {
    tried.push(times);
  }
  return tried.some((times) => {
    sizes.magnification = times;
    return hasRoom(study.shapes);
  });
}
