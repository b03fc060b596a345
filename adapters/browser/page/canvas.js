/** One canvas under the whole page, with a pixel for each of the screen's. Every image is drawn here. */

import { byId } from "./dom.js";

/** @typedef {{left: number, top: number, width: number, height: number}} Box In the screen's own pixels. */

const viewport = byId("viewport");
const canvas = /** @type {HTMLCanvasElement} */ (byId("canvas"));
const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
export const surface = { width: 0, height: 0, ratio: 1, route: "pixel-ratio" };
/** @type {ResizeObserverSize | undefined} */
let reported;
/** @type {Box[]} */
let drawn = [];

/** A length in CSS pixels, close under `length`, that is also a whole number of the screen's. @param {number} length */
function wholeInBoth(length) {
  for (let css = Math.floor(length); css > length - 20; css--) {
    if (Math.abs(css * devicePixelRatio - Math.round(css * devicePixelRatio)) < 0.001) return css;
  }
  return Math.floor(length * devicePixelRatio) / devicePixelRatio;
}

/** Give the canvas the screen's pixels, and say whether anything changed. */
function fit() {
  const before = JSON.stringify(surface);
  const { width, height } = viewport.getBoundingClientRect();
  surface.ratio = devicePixelRatio;
  // A browser that only emulates a pixel ratio reports the pixels of the real screen.
  if (reported && Math.abs(reported.inlineSize - width * surface.ratio) < 2) {
    Object.assign(surface, { width: reported.inlineSize, height: reported.blockSize, route: "device-pixels" });
    canvas.style.width = canvas.style.height = "100%";
  } else {
    const [across, down] = [wholeInBoth(width), wholeInBoth(height)];
    const pixels = { width: Math.round(across * surface.ratio), height: Math.round(down * surface.ratio) };
    Object.assign(surface, pixels, { route: "pixel-ratio" });
    canvas.style.width = `${across}px`;
    canvas.style.height = `${down}px`;
  }
  if (JSON.stringify(surface) === before) return false;
  canvas.width = surface.width;
  canvas.height = surface.height;
  return true;
}

/**
 * Keep the canvas fitted. It is blank when `changed` is called. Resolves once it first fits.
 * @param {() => void} changed
 * @returns {Promise<void>}
 */
export function keepFitted(changed) {
  return new Promise((resolve) => {
    /** @param {ResizeObserverEntry[]} entries */
    const observed = ([entry]) => {
      reported = entry.devicePixelContentBoxSize?.[0];
      if (fit()) changed();
      resolve();
    };
    new ResizeObserver(observed).observe(viewport); // a zoom changes only the size in CSS pixels
    if ("devicePixelContentBoxSize" in ResizeObserverEntry.prototype) {
      new ResizeObserver(observed).observe(viewport, { box: "device-pixel-content-box" });
    }
  });
}

/** A PNG's own values, which no colour profile has touched. @param {string} base64 */
export function decode(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  return createImageBitmap(new Blob([bytes], { type: "image/png" }), { colorSpaceConversion: "none" });
}

/**
 * Where an element lies, on whole pixels of the screen.
 * @param {Element} element
 * @returns {Box}
 */
export function boxOf(element) {
  const { left, top, width, height } = element.getBoundingClientRect();
  const whole = (/** @type {number} */ css) => Math.round(css * surface.ratio);
  return { left: whole(left), top: whole(top), width: whole(width), height: whole(height) };
}

/** @param {CanvasImageSource} image @param {Box} box */
export function draw(image, box, target = context) {
  target.imageSmoothingEnabled = false;
  target.drawImage(image, box.left, box.top, box.width, box.height);
  if (target === context) drawn.push(box);
}

export function clear() {
  for (const box of drawn) context.clearRect(box.left, box.top, box.width, box.height);
  drawn = [];
}

/** A canvas that is not shown. @param {number} width @param {number} height */
export function scratch(width, height, willReadFrequently = true) {
  const hidden = Object.assign(document.createElement("canvas"), { width, height });
  return /** @type {CanvasRenderingContext2D} */ (hidden.getContext("2d", { willReadFrequently }));
}
