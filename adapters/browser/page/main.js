/** The page from its link to its last screen. The server decides what comes; the page shows it and reports. */

import { keepFitted } from "./canvas.js";
import { checkKeys, device, gatherFields, keepsPixels } from "./checks.js";
import { Kept, keepPresent, newSecret, send } from "./connection.js";
import { inkOn } from "./cross.js";
import { byId, controls, paragraph, say, words } from "./dom.js";
import { endDeclined, endFinished, endUnsuitable, linkId } from "./endings.js";
import { FormPage } from "./form.js";
import { measurePeriod } from "./frames.js";
import { readLayout } from "./keys.js";
import { ask, button, conclude } from "./notices.js";
import { describeDisplay, obstacle, pause, setUpScreen } from "./screen.js";
import { hasRoom, sizesToSend } from "./sizes.js";
import { Paused, Stage } from "./stage.js";
import { noteResize, watch } from "./watch.js";

/** @import { Answer, Details, Step, Study, Turn } from "./types.js" */

/** Above this grey, white words have less contrast than WCAG asks, and black ones enough. */
const DARKEST_FOR_BLACK = 117;
const FINAL_REFUSALS = ["taken", "finished", "damaged"];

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
    /** A link may be outdated, so the token that this browser has is tried too. @type {string[]} */
    this.tokens = [issued, this.kept.get("token"), this.kept.get("earlier token")].filter(Boolean);
    this.token = this.tokens[0] ?? newSecret();
    this.kept.set("token", this.kept.get("token") ?? this.token);
    this.stage = new Stage(study.background);
  }

  /** The first token that the server knows is kept, and so is the one before it. */
  async #hello() {
    const { id, kept } = this;
    let hello = await send("hello", { id, token: this.token });
    for (const token of this.tokens.slice(1)) {
      if (hello.kind !== "refused") break;
      this.token = token;
      hello = await send("hello", { id, token });
    }
    if (hello.kind !== "refused" && this.token !== kept.get("token")) {
      kept.set("earlier token", kept.get("token"));
      kept.set("token", this.token);
    }
    return hello;
  }

  /** @returns {Promise<Step>} The last one. */
  async run() {
    const hello = await this.#hello();
    if (hello.kind !== "welcome") return hello;
    const { study, id, token, tab, kept, stage } = this;
    if (!study.devices.includes(device())) return { kind: "refused", reason: "device" };
    const notes = hello.returning ? [] : [say("web_length", { minutes: study.minutes })];
    if (study.options.fullscreen) notes.push(say("web_fullscreen"));
    const greeting = say(hello.returning ? "web_welcome_back" : "web_welcome");
    const title = paragraph(study.title, "title");
    await ask(hello.returning ? "web_continue" : "web_start", title, greeting, paragraph(notes.join(" "), "dim"));
    await setUpScreen(study, kept, hello.returning);
    await measurePeriod();

    kept.set("tab", tab);
    kept.onNewTab(() => this.end({ kind: "refused", reason: "elsewhere" }));
    const unsent = hello.returning ? kept.get("unsent") : null;
    let step = await send("start", { id, token, tab, sizes: sizesToSend(), unsent });
    const leave = keepPresent({ token, tab });
    kept.set("unsent", null);
    stage.zero = performance.now() - (step.elapsed_ms ?? 0);
    while (step.kind === "turn" || step.kind === "details") {
      step = await (step.kind === "turn" ? this.#play(step) : this.#describe(step));
    }
    leave();
    return step;
  }

  /** @param {string} address @param {object} message */
  #send(address, message) {
    return send(address, { token: this.token, tab: this.tab, sizes: sizesToSend(), ...message }, () => {
      this.hasWaited = true;
      watch.counting = false;
      this.stage.breakOff();
    });
  }

  /** @param {Details} details */
  async #describe(details) {
    const { options, keys } = this.study;
    watch.counting = false;
    this.fields = await gatherFields(details, this.fields);
    if (details.first && !details.wrong && options.key_check) this.keysChecked = await checkKeys(keys);
    const why = await obstacle(this.study, false);
    if (why) await pause(this.study, why);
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
    if (prepared.responder instanceof FormPage) this.#keepDraft(prepared.responder, turn.place);
    if (!prepared.isLoose) watch.wantsPause ||= await obstacle(this.study, turn.screens.at(-1)?.kind === "write");
    watch.counting = true;
    /** @type {Answer | null} */
    let answer = null;
    while (!answer) {
      try {
        answer = await this.stage.play(prepared);
      } catch (error) {
        if (!(error instanceof Paused)) throw error;
        await pause(this.study, error.message);
      }
    }
    if (prepared.isLoose) watch.wantsPause = "";
    if (this.kept.get("tab") === this.tab) this.kept.set("unsent", answer);
    if (answer.answers) this.kept.set("draft", null);
    const next = await this.#send("answer", { answer });
    if (this.kept.get("tab") === this.tab) this.kept.set("unsent", null);
    return next;
  }

  /** @param {FormPage} form @param {string} place */
  #keepDraft(form, place) {
    const earlier = this.kept.get("draft");
    if (earlier?.place === place && earlier.token === this.token) form.restore(earlier.draft);
    form.onDraft = (draft) => this.kept.set("draft", { place, token: this.token, draft });
  }

  /** @param {Step} step */
  end(step) {
    const { study } = this;
    const reason = step.kind === "refused" ? step.reason : "";
    this.stage.stop();
    if (document.fullscreenElement) void document.exitFullscreen();
    byId("progress").remove();
    if (step.kind === "declined") {
      this.kept.forget();
      endDeclined(study);
    } else if (step.kind === "end") {
      endFinished(step);
    } else if (reason === "device") {
      const devices = study.devices.map((name) => say(`web_device_${name}`)).join(` ${say("web_or")} `);
      endUnsuitable(study, say("web_device", { devices }));
    } else if (reason === "full") {
      conclude(say("web_full"), paragraph(say("web_give_back"), "dim"));
    } else if (FINAL_REFUSALS.includes(reason)) {
      conclude(say(`web_${reason}`));
    } else {
      offerReload(reason === "elsewhere" ? "web_elsewhere" : "web_error");
    }
  }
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
function dress({ background, title, ...study }) {
  Object.assign(words, study.words);
  Object.assign(controls, study.controls);
  const grey = (/** @type {number} */ level) => `rgb(${level} ${level} ${level})`;
  const page = document.documentElement;
  page.style.setProperty("--paper", grey(background));
  page.style.setProperty("--ink", grey(inkOn(background)));
  // On a middle grey, dimmer words would be hard to read.
  page.style.setProperty(
    "--dim",
    grey(inkOn(background) + (Math.abs(background - 128) < 64 ? 0 : (background - inkOn(background)) / 3)),
  );
  page.classList.toggle("middle-grey", inkOn(background) > 0 && background > DARKEST_FOR_BLACK);
  page.style.colorScheme = inkOn(background) ? "dark" : "light";
  page.lang = say("web_language");
  document.title = byId("title").textContent = title;
}

async function main() {
  const study = await loadStudy();
  dress(study);
  const id = linkId(study);
  if (!new RegExp(study.id_pattern).test(id)) return conclude(say("web_no_id", { name: study.id_param }));
  /** @type {Visit} */
  let visit;
  try {
    visit = new Visit(study, id);
  } catch {
    return endUnsuitable(study, say("web_no_storage"));
  }
  if (!(await keepsPixels(study.pattern))) return endUnsuitable(study, say("web_pixels"));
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
