/** The page from its link to its last screen. The server decides what comes; the page shows it and reports. */

import { keepFitted } from "./canvas.js";
import { checkKeys, gatherFields, keepsPixels } from "./checks.js";
import { Kept, newSecret, send } from "./connection.js";
import { inkOn } from "./cross.js";
import { byId, make, paragraph, say, words } from "./dom.js";
import { measurePeriod } from "./frames.js";
import { readLayout } from "./keys.js";
import { ask, button, conclude } from "./notices.js";
import { describeDisplay, pause, setUpScreen } from "./screen.js";
import { hasRoom } from "./sizes.js";
import { Paused, Stage } from "./stage.js";
import { noteResize, watch } from "./watch.js";

/** @import { Answer, Details, Step, Study, Turn } from "./types.js" */

const RETURN_AFTER_MS = 4000;
const FINAL_REFUSALS = ["taken", "finished", "full"];

class Visit {
  tab = newSecret();
  /** The participant was told to wait for the server, and so must not be surprised by the next trial. */
  hasWaited = false;
  keysChecked = false;
  /** @type {Record<string, string>} */
  fields = {};

  /** @param {Study} study @param {string} id */
  constructor(study, id) {
    this.study = study;
    this.id = id;
    this.kept = new Kept(id);
    const issued = /^#token=([0-9a-f]{32})$/.exec(location.hash)?.[1];
    if (issued) history.replaceState(null, "", location.pathname + location.search);
    /** @type {string} */
    this.token = issued ?? this.kept.get("token") ?? newSecret();
    this.kept.set("token", this.token);
    this.stage = new Stage(study.background);
  }

  /** @returns {Promise<Step>} The last one. */
  async run() {
    const { study, id, token, tab, kept, stage } = this;
    const hello = await send("hello", { id, token });
    if (hello.kind !== "welcome") return hello;
    const greeting = say(hello.returning ? "web_welcome_back" : "web_welcome");
    const notes = study.options.fullscreen ? [paragraph(say("web_fullscreen"), "small dim")] : [];
    await ask(hello.returning ? "web_continue" : "web_start", greeting, ...notes);
    await setUpScreen(study, kept, hello.returning);
    await measurePeriod();

    kept.set("tab", tab);
    kept.onNewTab(() => this.end({ kind: "refused", reason: "elsewhere" }));
    let step = await send("start", { id, token, tab, unsent: hello.returning ? kept.get("unsent") : null });
    kept.set("unsent", null);
    stage.zero = performance.now() - (step.elapsed_ms ?? 0);
    while (step.kind === "turn" || step.kind === "details") {
      step = await (step.kind === "turn" ? this.#play(step) : this.#describe(step));
    }
    return step;
  }

  /** @param {string} address @param {object} message */
  #send(address, message) {
    return send(address, { token: this.token, tab: this.tab, ...message }, () => {
      this.hasWaited = true;
      watch.counting = false;
    });
  }

  /** @param {Details} details */
  async #describe(details) {
    const { options, keys } = this.study;
    watch.counting = false;
    this.fields = await gatherFields(details, this.fields);
    if (details.first && !details.wrong && options.key_check) this.keysChecked = await checkKeys(keys);
    const display = describeDisplay(this.keysChecked);
    return this.#send("details", { display, fields: this.fields });
  }

  /** @param {Turn} turn */
  async #play(turn) {
    const prepared = await this.stage.prepare(turn);
    byId("progress").style.setProperty("--done", String(turn.progress));
    if (this.hasWaited) {
      prepared.seen = turn.midway && prepared.responder !== null; // the wait has parted it from its stimulus
      this.hasWaited = false;
      await pause(this.study, "web_connected");
    }
    if (!watch.counting) watch.wantsPause ||= !hasRoom(this.study.shapes);
    watch.counting = true;
    /** @type {Answer | null} */
    let answer = null;
    while (!answer) {
      try {
        answer = await this.stage.play(prepared);
      } catch (error) {
        if (!(error instanceof Paused)) throw error;
        await pause(this.study, "web_paused");
      }
    }
    if (this.kept.get("tab") === this.tab) this.kept.set("unsent", answer);
    const next = await this.#send("answer", { answer });
    if (this.kept.get("tab") === this.tab) this.kept.set("unsent", null);
    return next;
  }

  /** @param {Step} step */
  end(step) {
    this.stage.stop();
    if (document.fullscreenElement) void document.exitFullscreen();
    byId("progress").remove();
    if (step.kind === "declined") {
      this.kept.forget();
      conclude(say("web_declined"));
    } else if (step.kind === "end") {
      conclude(say("closing"), ...completion(step.code, step.return_url));
    } else if (step.kind === "refused" && FINAL_REFUSALS.includes(step.reason)) {
      conclude(say(`web_${step.reason}`));
    } else {
      offerReload(step.kind === "refused" && step.reason === "elsewhere" ? "web_elsewhere" : "web_error");
    }
  }
}

/** @param {string | null} code @param {string | null} url */
function completion(code, url) {
  const shown = /** @type {(Node | string)[]} */ ([paragraph(say(url ? "web_saved" : "web_saved_close"), "dim")]);
  if (code) shown.push(say("web_code"), paragraph(code, "code"));
  if (url) shown.push(Object.assign(make("a", "primary", say("web_return")), { href: url }));
  if (url && !code) setTimeout(() => location.assign(url), RETURN_AFTER_MS);
  return shown;
}

/** @param {string} word */
function offerReload(word) {
  conclude(
    say(word),
    button("web_continue", () => location.reload()),
  );
}

/** The words come with the study, so until then there is nothing to say. @returns {Promise<Study>} */
async function loadStudy() {
  for (;;) {
    const study = await fetch("study")
      .then((response) => response.json())
      .catch(() => null);
    if (study?.words) return study;
    await new Promise((resolve) => setTimeout(resolve, 2000));
  }
}

/** @param {Study} study */
function dress({ background, words: own }) {
  Object.assign(words, own);
  const grey = (/** @type {number} */ level) => `rgb(${level} ${level} ${level})`;
  const page = document.documentElement;
  page.style.setProperty("--paper", grey(background));
  page.style.setProperty("--ink", grey(inkOn(background)));
  // On a middle grey, dimmer words would be hard to read.
  page.style.setProperty(
    "--dim",
    grey(inkOn(background) + (Math.abs(background - 128) < 64 ? 0 : (background - inkOn(background)) / 3)),
  );
  page.style.colorScheme = inkOn(background) ? "dark" : "light";
  page.lang = say("web_language");
  document.title = say("web_title");
}

async function main() {
  const study = await loadStudy();
  dress(study);
  const id = new URLSearchParams(location.search).get(study.id_param)?.trim() ?? "";
  if (!new RegExp(study.id_pattern).test(id)) return conclude(say("web_no_id", { name: study.id_param }));
  /** @type {Visit} */
  let visit;
  try {
    visit = new Visit(study, id);
  } catch {
    return conclude(say("web_no_storage"));
  }
  if (!(await keepsPixels(study.pattern))) return conclude(say("web_pixels"));
  await readLayout();
  await keepFitted(() => {
    noteResize(hasRoom(study.shapes));
    visit.stage.layOutAgain();
  });
  addEventListener("pointermove", () => document.body.classList.remove("by-keys"));
  addEventListener("hashchange", () => location.reload()); // a new link, opened in the tab that was refused
  visit.end(await visit.run());
}

main().catch((error) => {
  offerReload("web_error");
  throw error;
});
