/** The last screen of each way out, which says what to do next. */

import { make, paragraph, say } from "./dom.js";
import { conclude } from "./notices.js";

/** @import { Study, WayBack } from "./types.js" */

const RETURN_AFTER_MS = 4000;

/** The code and the link for the recruiter. @param {WayBack} way @param {string} word The link's. */
function wayBack({ code, return_url }, word) {
  const shown = /** @type {(Node | string)[]} */ (code ? [say("web_code"), paragraph(code, "code")] : []);
  if (return_url) shown.push(Object.assign(make("a", "primary", say(word)), { href: return_url }));
  return shown;
}

/** @param {WayBack} way */
function returnSoon({ code, return_url }) {
  if (return_url && !code) setTimeout(() => location.assign(return_url), RETURN_AFTER_MS);
}

/** @param {Study} study */
export function linkId(study) {
  return new URLSearchParams(location.search).get(study.id_param)?.trim() ?? "";
}

/** @param {Study} study @param {"declined" | "unsuitable"} name */
function ownWayBack(study, name) {
  const { code, return_url } = study.endings[name];
  return { code, return_url: return_url?.replaceAll("{id}", encodeURIComponent(linkId(study))) ?? null };
}

/** @param {WayBack & {screened_out: boolean}} end */
export function endFinished(end) {
  const saved = paragraph(say(end.return_url ? "web_saved" : "web_saved_close"), "dim");
  conclude(say(end.screened_out ? "web_screened_out" : "closing"), saved, ...wayBack(end, "web_return"));
  returnSoon(end);
}

/** @param {Study} study */
export function endDeclined(study) {
  const way = ownWayBack(study, "declined");
  const advice = way.code || way.return_url ? [] : [paragraph(say("web_give_back"), "dim")];
  conclude(say("web_declined"), ...advice, ...wayBack(way, "web_back_to_recruiter"));
  returnSoon(way);
}

/** Nobody is sent back by itself, since they may have another device. @param {Study} study @param {string} why */
export function endUnsuitable(study, why) {
  if (document.fullscreenElement) void document.exitFullscreen();
  const way = ownWayBack(study, "unsuitable");
  const advice = way.code || way.return_url ? "" : say("web_give_back");
  conclude(
    why,
    paragraph(`${say("web_unsuitable")} ${advice}`.trim(), "dim"),
    ...wayBack(way, "web_back_to_recruiter"),
  );
}
