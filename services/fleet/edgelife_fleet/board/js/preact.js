// The drawing library. A value in an html`` template is never parsed, so what people type stays
// text. White space that includes a line break is dropped.

import htm from "../vendor/htm/htm.js";
import { h } from "../vendor/preact/preact.js";

export const html = htm.bind(h);
export { render } from "../vendor/preact/preact.js";
export * from "../vendor/preact/hooks.js";
