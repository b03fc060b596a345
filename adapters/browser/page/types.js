/** The messages between page and server, as outgoing.py and incoming.py have them. Only tsc reads this file. */

/**
 * @typedef {{text: string} | {frames: number[], frame_ms?: number}} Part Frames are places in the turn's images.
 * @typedef {{parts: Part[], times: number, degrees: number | null, ms?: number | null, fixation?: boolean}} Look
 * @typedef {Look & {question: string, deadline_ms: number | null}} Asking
 * @typedef {Look & {kind: "show", style: "plain" | "fixation" | "rest", progress: number | null}} Show
 * @typedef {Asking & {kind: "choose", options: string[], keys: string[], boxes: number[][], outline_ms: number,
 *   lettered: boolean | null, hide_keys: boolean | null, is_keypad: boolean}} Choose
 * @typedef {{min: number, max: number, step: number, pattern: string, allowed: string, signs: string,
 *   start: number | null, stride: number}} Rules
 * @typedef {Asking & {kind: "rate", rules: Rules, keys: string[], ticks: number[], labels: [number, string][]}} Rate
 * @typedef {Asking & {kind: "enter" | "dial", rules: Rules}} Enter
 * @typedef {Asking & {kind: "write", max_length: number}} Write
 * @typedef {number | string | number[]} Given Options go by their places.
 * @typedef {{name: string, asks: Choose | Rate | Enter | Write, optional: boolean, several: boolean,
 *   answer: Given | null}} Item
 * @typedef {{value: number, text: string, label: string, key: string, is_exclusive: boolean}} Option
 * @typedef {{look: "grid" | "list" | "slider" | "number" | "text", options: Option[], items: Item[]}} Group
 * @typedef {Look & {kind: "form", page: number, pages: number, has_back: boolean, is_final: boolean,
 *   groups: Group[], hint: string}} Form
 * @typedef {Show | Choose | Rate | Enter | Write | Form} Screen
 */

/**
 * @typedef {"fixation" | "blank"} Filling
 * @typedef {{block: number, at_ms: number, first_ms: number, wait: Filling}} Start
 * @typedef {{shows: Filling, ms: number | null, until_ms: number | null, after_timeout: boolean}} Lead
 * @typedef {{kind: "turn", place: string, screens: Screen[], images: string[], response_from: number,
 *   in_trial: boolean, opens_trial: boolean, start: Start | null, lead: Lead | null, midway: boolean,
 *   progress: number}} Turn
 * @typedef {{name: string, options: string[], required: boolean}} Field
 * @typedef {{kind: "details", first: boolean, fields: Field[], wrong?: string, complaint?: string}} Details
 * @typedef {{code: string | null, return_url: string | null}} WayBack
 * @typedef {WayBack & {kind: "end", screened_out: boolean}} End
 * @typedef {{kind: "sizes", times: (number | null)[], better_cm: number | null}} Sizes
 * @typedef {{kind: "welcome", returning: boolean}} Welcome
 * @typedef {{kind: "refused", reason: string}} Refused
 * @typedef {(Turn | Details | End | Sizes | Welcome | Refused | {kind: "declined"}) & {elapsed_ms?: number}} Step
 */

/**
 * @typedef {{width: number, height: number, gaps: number, lines: number, size_deg: number | null}} Shape
 * @typedef {{fullscreen: boolean, magnification: number | null, calibrate: boolean, distance: "measured" | "stated",
 *   key_check: boolean}} Options
 * @typedef {{id_param: string, id_pattern: string, words: Record<string, string>, background: number,
 *   options: Options, shapes: Shape[], keys: [string, string | null][], pattern: string, title: string,
 *   minutes: number, devices: string[], endings: Record<"declined" | "unsuitable", WayBack>,
 *   controls: Record<string, number>, distance_rules: Rules}} Study
 */

/**
 * @typedef {{focus_losses: number, fullscreen_exits: number, resizes: number}} Losses
 * @typedef {Losses & {onset_ms: number, duration_ms: number, dropped_frames: number | null,
 *   size_deg: number | null, overrun_ms: number, late_ms?: number, zero_ms?: number,
 *   wait_ms?: number | null}} Timing
 * @typedef {{place: string, value: number | string | null, rt_ms: number | null, repeated: boolean,
 *   timings: Timing[], answers?: Record<string, Entered>, back?: boolean}} Answer
 * @typedef {{value: Given, rt_ms: number | null}} Entered
 * @typedef {{px_per_cm: number, distance_cm: number, distance_from: "measured" | "stated"}} Calibration
 */

export {};
