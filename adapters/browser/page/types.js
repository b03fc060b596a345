/** The messages between page and server, as outgoing.py and incoming.py have them. Only tsc reads this file. */

/**
 * @typedef {{text: string} | {frames: number[], frame_ms?: number}} Part Frames are places in the turn's images.
 * @typedef {{parts: Part[], ms?: number | null, size_deg?: number | null, fixation?: boolean}} Look
 * @typedef {Look & {question: string, deadline_ms: number | null}} Asking
 * @typedef {Look & {kind: "show", style: "plain" | "fixation" | "rest", progress: number | null}} Show
 * @typedef {Asking & {kind: "choose", options: string[], keys: string[], boxes: number[][], outline_ms: number,
 *   lettered: boolean | null, hide_keys: boolean | null}} Choose
 * @typedef {Asking & {kind: "rate", points: number[], labels: [number, string][]}} Rate
 * @typedef {Asking & {kind: "enter", min: number, max: number, step: number}} Enter
 * @typedef {Asking & {kind: "dial", min: number, max: number, step: number, start: number}} Dial
 * @typedef {Asking & {kind: "write", max_length: number}} Write
 * @typedef {Show | Choose | Rate | Enter | Dial | Write} Screen
 */

/**
 * @typedef {{kind: "turn", place: string, screens: Screen[], images: string[], response_from: number,
 *   midway: boolean, progress: number}} Turn
 * @typedef {{name: string, type: string, min: number | null, max: number | null, options: string[],
 *   required: boolean}} Field
 * @typedef {{kind: "details", first: boolean, fields: Field[], wrong?: string}} Details
 * @typedef {{kind: "end", code: string | null, return_url: string | null}} End
 * @typedef {{kind: "welcome", returning: boolean}} Welcome
 * @typedef {{kind: "refused", reason: string}} Refused
 * @typedef {(Turn | Details | End | Welcome | Refused | {kind: "declined"}) & {elapsed_ms?: number}} Step
 */

/**
 * @typedef {{width: number, height: number, gaps: number, lines: number, first_width: number,
 *   size_deg: number | null, size_tolerance: number | null}} Shape
 * @typedef {{fullscreen: boolean, magnification: number | null, calibrate: boolean, distance: "measured" | "stated",
 *   key_check: boolean}} Options
 * @typedef {{id_param: string, id_pattern: string, words: Record<string, string>, background: number,
 *   options: Options, shapes: Shape[], keys: [string, string | null][], pattern: string}} Study
 */

/**
 * @typedef {{focus_losses: number, fullscreen_exits: number, resizes: number}} Losses
 * @typedef {Losses & {onset_ms: number, duration_ms: number, dropped_frames: number | null,
 *   size_deg: number | null}} Timing
 * @typedef {{place: string, value: number | string | null, rt_ms: number | null, repeated: boolean,
 *   timings: Timing[]}} Answer
 * @typedef {{px_per_cm: number, distance_cm: number, distance_from: "measured" | "stated"}} Calibration
 */

export {};
