/** The fixation cross, alone or wherever the middle of an image is empty. The rule is the window's. */

import { scratch, surface } from "./canvas.js";

/** @import { Box } from "./canvas.js" */

const EDGE_SHARE = 20;

/** White or black, whichever stands out. @param {number} grey */
export function inkOn(grey) {
  return grey < 140 ? 255 : 0;
}

/** @returns {Box} */
export function crossBox() {
  const arm = Math.round((Number.parseFloat(getComputedStyle(document.body).fontSize) * surface.ratio) / 2);
  const [x, y] = [Math.floor(surface.width / 2), Math.floor(surface.height / 2)];
  return { left: x - arm, top: y - arm, width: 2 * arm, height: 2 * arm };
}

/**
 * The cross as an image for its box.
 * @param {Box} box
 * @param {number} ink
 * @param {(x: number, y: number) => boolean} isFree Whether it may cover this pixel of the screen.
 */
export function crossImage(box, ink, isFree = () => true) {
  const arm = box.width / 2;
  const stroke = Math.max(Math.floor(arm / 12), 1);
  const isOnArm = (/** @type {number} */ at) => at >= arm - stroke && at < arm + stroke;
  const patch = new ImageData(box.width, box.height);
  for (let y = 0; y < box.height; y++) {
    for (let x = 0; x < box.width; x++) {
      if ((isOnArm(x) || isOnArm(y)) && isFree(box.left + x, box.top + y)) {
        patch.data.set([ink, ink, ink, 255], 4 * (y * box.width + x));
      }
    }
  }
  const target = scratch(box.width, box.height);
  target.putImageData(patch, 0, 0);
  return target.canvas;
}

/**
 * The part of the cross that shows on an image: where a pixel and its neighbours have the colour of the image's edge.
 * @param {Box} box
 * @param {ImageBitmap} image
 * @param {Box} place
 */
export function crossOn(box, image, place) {
  const { width, height } = image;
  const reader = scratch(width, height);
  reader.drawImage(image, 0, 0);
  const pixels = new Uint32Array(reader.getImageData(0, 0, width, height).data.buffer);
  const ground = groundOf(pixels, width, height);
  if (ground === null) return null;
  const [red, green, blue] = new Uint8Array(Uint32Array.of(ground).buffer);
  const times = place.width / width;
  return crossImage(box, inkOn((red + green + blue) / 3), (x, y) => {
    const [column, row] = [Math.floor((x - place.left) / times), Math.floor((y - place.top) / times)];
    if (column < 0 || row < 0 || column >= width || row >= height) return false;
    const columns = [Math.max(column - 1, 0), column, Math.min(column + 1, width - 1)];
    const rows = [Math.max(row - 1, 0), row, Math.min(row + 1, height - 1)];
    return rows.every((near) => columns.every((beside) => pixels[near * width + beside] === ground));
  });
}

/**
 * The colour of most of an image's edge. Noise and photographs have none.
 * @param {Uint32Array} pixels @param {number} width @param {number} height
 */
function groundOf(pixels, width, height) {
  const band = Math.max(Math.floor(Math.min(width, height) / EDGE_SHARE), 1);
  const edge = [];
  for (let depth = 0; depth < band; depth++) {
    for (let x = 0; x < width; x += band)
      edge.push(pixels[depth * width + x], pixels[(height - 1 - depth) * width + x]);
    for (let y = 0; y < height; y += band) edge.push(pixels[y * width + depth], pixels[(y + 1) * width - 1 - depth]);
  }
  const middle = Uint32Array.from(edge).sort()[Math.floor(edge.length / 2)];
  return edge.filter((colour) => colour === middle).length > 0.75 * edge.length ? middle : null;
}

/** @param {Box} one @param {Box} other */
export function overlap(one, other) {
  const across = one.left < other.left + other.width && other.left < one.left + one.width;
  return across && one.top < other.top + other.height && other.top < one.top + one.height;
}
