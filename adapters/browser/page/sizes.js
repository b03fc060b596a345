/** How many times an image is magnified, what that is in degrees, and whether the screen has room for it. */

import { surface } from "./canvas.js";
import { rounded } from "./dom.js";

/** @import { Calibration, Shape, Study } from "./types.js" */

/** Both in CSS pixels. */
const SMALLEST_PAGE = { width: 600, height: 360 };
const SMALLEST_LINE = 30;

export const sizes = { magnification: 1, calibration: /** @type {Calibration | null} */ (null) };

/** @param {number} degrees */
export function tan(degrees) {
  return Math.tan((degrees * Math.PI) / 180);
}

/** @param {number} width In the image's pixels. @param {number | null | undefined} degrees */
export function magnification(width, degrees) {
  const known = sizes.calibration;
  if (!degrees || !known) return sizes.magnification;
  return Math.max(Math.round((2 * known.distance_cm * tan(degrees / 2) * known.px_per_cm) / width), 1);
}

/** @param {number} width In the screen's pixels. */
export function degreesOf(width) {
  const known = sizes.calibration;
  return known && rounded((360 / Math.PI) * Math.atan(width / known.px_per_cm / 2 / known.distance_cm), 3);
}

/** @param {Shape[]} shapes */
export function hasRoom(shapes) {
  const line = SMALLEST_LINE * surface.ratio;
  const fits = (/** @type {Shape} */ shape) => {
    const times = magnification(shape.first_width, shape.size_deg);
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

/**
 * If an image would miss its size by more than the protocol allows, the distance at which it would not.
 * @param {Shape[]} shapes
 */
export function betterDistance(shapes) {
  for (const { first_width, size_deg, size_tolerance } of shapes) {
    if (!size_deg || size_tolerance === null || !sizes.calibration) continue;
    const width = first_width * magnification(first_width, size_deg);
    if (Math.abs((degreesOf(width) ?? 0) / size_deg - 1) > size_tolerance) {
      return width / sizes.calibration.px_per_cm / 2 / tan(size_deg / 2);
    }
  }
  return null;
}
