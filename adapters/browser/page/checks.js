/** What the page finds out about the browser, the pixels and the keyboard. */

import { decode, draw, scratch } from "./canvas.js";
import { isTouchOnly, make, paragraph, say } from "./dom.js";
import { complaintLine } from "./entries.js";
import { keyLabel } from "./keys.js";
import { askForm, button, dismiss, onKey, tell } from "./notices.js";

/** @import { Details, Field } from "./types.js" */

/** Its shorter side, in CSS pixels. */
const SMALLEST_TABLET = 600;
/** Each names those after it too, so the order matters. */
const BROWSERS = { Edg: "Edge", OPR: "Opera", Firefox: "Firefox", Chrome: "Chrome", Version: "Safari" };
const SYSTEMS = { Android: "Android", CrOS: "ChromeOS", iP: "iOS", Windows: "Windows", Mac: "macOS", Linux: "Linux" };

/** The name, the major version and the system. The rest of the user agent would only help to single someone out. */
export function browserName() {
  const agent = navigator.userAgent;
  const [mark, name] = Object.entries(BROWSERS).find(([each]) => agent.includes(`${each}/`)) ?? ["", "Other"];
  const version = mark && new RegExp(`${mark}/(\\d{1,4})`).exec(agent)?.[1];
  const system = Object.entries(SYSTEMS).find(([each]) => agent.includes(each))?.[1];
  return [name, version, system].filter(Boolean).join(" ");
}

/** By its input and its size, since a tablet's browser may call itself a computer's. */
export function device() {
  if (!isTouchOnly()) return "computer";
  return Math.min(screen.width, screen.height) < SMALLEST_TABLET ? "phone" : "tablet";
}

/**
 * Whether an image keeps every value when it is decoded, magnified and drawn as a stimulus is.
 * @param {string} pattern `check_pattern` of outgoing.py.
 */
export async function keepsPixels(pattern) {
  const image = await decode(pattern);
  return [1, 2, 3].every((times) => {
    const side = 16 * times;
    const target = scratch(side + 1, side + 1, false);
    draw(image, { left: 1, top: 1, width: side, height: side }, target);
    return target.getImageData(1, 1, side, side).data.every((value, index) => {
      const pixel = Math.floor(index / 4);
      const [x, y] = [Math.floor((pixel % side) / times), Math.floor(pixel / side / times)];
      const level = 16 * y + x;
      return value === [level, (level * 101 + 7) % 256, 255 * ((x + y) % 2), 255][index % 4];
    });
  });
}

/**
 * Ask for each response key once, and say whether all came.
 * @param {[string, string | null][]} keys Each with its option, if that is always the same.
 */
export async function checkKeys(keys) {
  if (isTouchOnly()) return false;
  const skipsBySpace = keys.every(([key]) => key !== "space");
  for (const [key, option] of keys) {
    const text = say(option ? "key_check_option" : "key_check", { key: keyLabel(key), option: option ?? "" });
    const wasPressed = await new Promise((resolve) => {
      const skip = button("web_no_keyboard", () => resolve(false), "");
      const other = paragraph("\u00a0", "small dim");
      onKey(tell(text, other, skip), (pressed) => {
        other.textContent = say("key_check_other", { key: keyLabel(pressed) });
        const isTaken = pressed === key || (pressed === "space" && skipsBySpace);
        if (isTaken) resolve(pressed === key);
        return isTaken;
      });
    });
    dismiss();
    if (!wasPressed) return false;
  }
  return true;
}

/**
 * The protocol's participant fields. The link may give any of them. Those that are required are asked otherwise.
 * @param {Details} details
 * @param {Record<string, string>} given What was sent before, of which the server may have refused one.
 */
export async function gatherFields({ fields, wrong, complaint }, given) {
  const link = new Map([...new URLSearchParams(location.search)].map(([name, value]) => [name.toLowerCase(), value]));
  const values = Object.fromEntries(
    fields.map(({ name }) => [name, given[name] ?? link.get(name.toLowerCase())?.slice(0, 1000) ?? ""]),
  );
  const asked = fields.filter(({ name, required }) => name === wrong || (required && !values[name].trim()));
  if (asked.length === 0) return values;
  const inputs = asked.flatMap((field) => {
    const input = inputFor(field, values[field.name]);
    return field.name === wrong ? [input, Object.assign(complaintLine(), { textContent: complaint })] : [input];
  });
  const form = await askForm(paragraph(say("web_fields")), ...inputs);
  for (const { name } of asked) values[name] = String(form.get(name));
  return values;
}

/** A number is taken as text, since browsers differ in what they drop from one. @param {Field} field @param {string} value */
function inputFor({ name, options }, value) {
  const input = options.length
    ? make("select", "", ...["", ...options].map((option) => new Option(option, option)))
    : Object.assign(make("input", ""), { maxLength: 1000, autocomplete: "off" });
  return make("label", "", name.replaceAll("_", " "), Object.assign(input, { name, value }));
}
