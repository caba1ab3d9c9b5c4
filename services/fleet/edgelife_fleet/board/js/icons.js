// Every condition has a shape of its own, so that none depends on colour.

import { html } from "./preact.js";

const CIRCLE = "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18Z";
const PATHS = {
  breakage: "M13.5 2 5 13.5h6L10 22l9-12h-6.2Z",
  change_now: "M8 2.5h8L21.5 8v8L16 21.5H8L2.5 16V8ZM12 7.5v5.5m0 3.5v0",
  change_soon: "M12 3 22 20.5H2ZM12 10v4.5m0 3v0",
  check: "M12 1.5 22.5 12 12 22.5 1.5 12ZM9.8 10a2.2 2.2 0 1 1 2.2 2.4v.6m0 3v0",
  good: `${CIRCLE}M8 12.3l2.8 2.8L16.2 9.5`,
  unknown: `${CIRCLE}M8.5 12h7`,
  stale: `${CIRCLE}M12 7v5l3.2 2`,
  live: "M2 12h4l3-8 6 16 3-8h4",
  new_edge: "M20 11a8 8 0 0 0-14.5-3.5M4 13a8 8 0 0 0 14.5 3.5M5 3v5h5m9 13v-5h-5",
  inspection: "M10.5 3.5a7 7 0 1 0 0 14 7 7 0 0 0 0-14ZM15.6 15.6 21 21",
  acknowledge: "M4 12.5 9.5 18 20 6.5",
  undo: "M8 4 3 9l5 5M3 9h11.5a5.5 5.5 0 0 1 0 11H10",
  back: "M15 5l-7 7 7 7",
  next: "M9 5l7 7-7 7",
  person: "M12 4a4 4 0 1 0 0 8 4 4 0 0 0 0-8ZM4.5 21a7.5 6 0 0 1 15 0",
  add: "M12 5v14M5 12h14",
  upload: "M12 16V4M7 9l5-5 5 5M4 16v4h16v-4",
  print: "M7 8V3h10v5M7 17H3V8h18v9h-4M7 13h10v8H7Z",
  edges: "M8 6h14l-6 12H2ZM12 10.5a1.5 1.5 0 1 0 0 3 1.5 1.5 0 0 0 0-3Z",
  shift: "M5 4h14v17H5ZM9 9h6M9 13h6M9 17h3",
  alarms: "M4 17h16l-2-3v-4a6 6 0 0 0-12 0v4ZM10 21h4",
  machines: "M3 5h18v13H3ZM15 5v13M6 18v2m12-2v2M7 9h4v4H7Z",
  tools: "M3 4h18v16H3ZM3 12h18M10 8h4m-4 8h4",
  money: "M2 6h20v12H2ZM12 9.5a2.5 2.5 0 1 0 0 5 2.5 2.5 0 0 0 0-5Z",
  models: "M3 3v18h18M7 16c6 0 9-3 12-10",
};

export const icon = (name) => html`
  <svg class="icon" viewBox="0 0 24 24" aria-hidden="true"><path d=${PATHS[name]} /></svg>
`;
