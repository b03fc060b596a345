/** What of a long screen is in view, so that no key skips what was never shown. */

import { make, say } from "./dom.js";

/** The share of the window by which a key scrolls, so that a line or two stay in view. */
const STRIDE = 0.8;

export class Scroller {
  /** How far down the screen has been in view. */
  #reached = 0;
  #sign = Object.assign(make("div", "more small", `${say("form_more")} ↓`), { ariaHidden: "true" });

  /** @param {HTMLElement} screen */
  constructor(screen) {
    this.screen = screen;
    screen.append(this.#sign);
    screen.addEventListener("scroll", () => this.update());
  }

  update() {
    const { scrollTop, clientHeight, scrollHeight } = this.screen;
    this.#reached = Math.max(this.#reached, scrollTop + clientHeight);
    this.#sign.hidden = !this.screen.matches(".scrolls") || scrollTop + clientHeight > scrollHeight - 40;
  }

  /** Whether its end is in view now. @param {Element} element */
  shows(element) {
    const { bottom } = element.getBoundingClientRect();
    return bottom > 0 && bottom <= this.screen.clientHeight + 2;
  }

  /** Whether its end has ever been. @param {Element} element */
  hasShown(element) {
    const { scrollTop, clientHeight } = this.screen;
    return element.getBoundingClientRect().bottom + scrollTop <= Math.max(this.#reached, scrollTop + clientHeight) + 2;
  }

  /** @param {Element} element */
  towards(element) {
    const down = element.getBoundingClientRect().bottom > 0 ? 1 : -1;
    this.screen.scrollBy(0, down * STRIDE * this.screen.clientHeight);
    this.update();
  }
}
