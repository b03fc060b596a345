/** The display's refreshes, as the browser's animation frames give them. */

const MEASURED_FRAMES = 40;
/** @type {((time: number) => void)[]} */
let waiting = [];
/** The milliseconds between refreshes, once they are measured. */
export let period = 0;
let latest = 0;

/** It never stops, since a browser that has been idle may give its next frame late. @param {number} time */
function tick(time) {
  requestAnimationFrame(tick);
  // On a busy machine a frame may be handed over after later refreshes have passed. It can then only be shown as late.
  const missed = period ? Math.max(Math.floor((performance.now() - time) / period), 0) : 0;
  latest = Math.max(time + missed * period, latest);
  const due = waiting;
  waiting = [];
  for (const resolve of due) resolve(latest);
}
requestAnimationFrame(tick);

/**
 * The time of the next frame. What the caller changes before it waits again is shown in that frame.
 * @returns {Promise<number>}
 */
export function nextFrame() {
  return new Promise((resolve) => waiting.push(resolve));
}

/** @param {number[]} values */
export function median(values) {
  return [...values].sort((a, b) => a - b)[Math.floor(values.length / 2)];
}

/** A busy machine misses some refreshes, so the shorter intervals are the true ones. */
export async function measurePeriod() {
  const intervals = [];
  let last = await nextFrame();
  while (intervals.length < MEASURED_FRAMES) {
    const now = await nextFrame();
    if (now > last) intervals.push(now - last);
    last = now;
  }
  const middle = median(intervals);
  const usual = median(intervals.filter((interval) => interval <= middle));
  const steady = intervals.filter((interval) => Math.abs(interval - usual) < 0.25 * usual);
  period = steady.reduce((sum, interval) => sum + interval) / steady.length;
}

/** The nearest whole number of refreshes, and at least one. @param {number} ms */
export function refreshes(ms) {
  return Math.max(Math.round(ms / period), 1);
}
