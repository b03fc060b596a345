/** Talking to the server until it answers, and what the browser keeps so that a reload loses nothing. */

import { say } from "./dom.js";
import { dismiss, tell } from "./notices.js";

/** @import { Step } from "./types.js" */

const SAY_SO_AFTER_MS = 4000;
const FIRST_TIMEOUT_MS = 20_000;
const LONGEST_WAIT_MS = 2000;
const PRESENT_EVERY_MS = 20_000;
/** Refusals that pass, with the words for each. @type {Record<string, string>} */
const PASSING = { too_fast: "web_waiting", busy: "web_waiting", failed: "web_failed" };

/**
 * Send a message until it is answered. The server takes each one only once, so that is safe.
 * @param {string} address Relative to the page.
 * @param {object} message
 * @param {() => void} waiting Called when the participant is told to wait.
 * @returns {Promise<Step>}
 */
export async function send(address, message, waiting = () => {}) {
  let told = "";
  const saySo = (word = "web_waiting") => {
    waiting();
    if (word !== told) tell(say(word));
    told = word;
  };
  const timer = setTimeout(() => told || saySo(), SAY_SO_AFTER_MS);
  const request = { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(message) };
  for (let attempt = 1; ; attempt++) {
    /** @type {Step | null} */
    const step = await fetch(address, {
      ...request,
      signal: AbortSignal.timeout(FIRST_TIMEOUT_MS * Math.min(attempt, 6)),
    })
      .then((response) => response.json())
      .catch(() => null); // also a proxy's own page of error
    if (step?.kind && !(step.kind === "refused" && PASSING[step.reason])) {
      clearTimeout(timer);
      if (told) dismiss();
      return step;
    }
    if (attempt > 1) saySo(step?.kind === "refused" ? PASSING[step.reason] : undefined);
    // Chance spreads out the many who were cut off at the same moment.
    const waitMs = Math.min(100 * 2 ** attempt, LONGEST_WAIT_MS) * (0.5 + Math.random() / 2);
    await new Promise((resolve) => setTimeout(resolve, waitMs));
  }
}

/** Tell the server, while the page is open, that it is, so that it can tell a slow reader from a dropout. @param {object} who */
export function keepPresent(who) {
  const tellServer = (/** @type {boolean} */ here) => {
    const request = { method: "POST", body: JSON.stringify({ ...who, here }), keepalive: true };
    fetch("presence", request).catch(() => {});
  };
  const timer = setInterval(() => document.hidden || tellServer(true), PRESENT_EVERY_MS);
  addEventListener("pagehide", () => tellServer(false));
  return () => clearInterval(timer);
}

/** 128 random bits. */
export function newSecret() {
  return Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/** What this browser holds for one person in one study. */
export class Kept {
  /** @param {string} id */
  constructor(id) {
    this.prefix = `yoked ${location.pathname} ${id.toLowerCase()} `;
  }

  /** @param {string} name */
  get(name) {
    return JSON.parse(localStorage.getItem(this.prefix + name) ?? "null");
  }

  /** @param {string} name @param {unknown} value */
  set(name, value) {
    localStorage.setItem(this.prefix + name, JSON.stringify(value));
  }

  forget() {
    for (const key of Object.keys(localStorage)) if (key.startsWith(this.prefix)) localStorage.removeItem(key);
  }

  /** @param {() => void} act Called when another tab of this browser takes the session. */
  onNewTab(act) {
    addEventListener("storage", ({ key, newValue }) => key === `${this.prefix}tab` && newValue && act());
  }
}
