/** Everything that a key can do. The keyboard, the buttons and the list of keys all read this one table. */

import { lockHere, toggleLock } from "./stage/alignment";
import { blink, cycleMix, toggleCompare } from "./stage/layout";
import { fit, magnify, pan, turnBy } from "./stage/moves";
import { PRESETS } from "./stage/scale";
import { KINDS } from "./stage/shapes";
import { active, leaveFor, panes } from "./stage/stage";
import { step, stepCase, stepStain, toggleWholeSlide } from "./stage/steps";
import { chooseTool, draft, finish, tool } from "./stage/tools";
import { acceptOffer, offer } from "./stage/updates";
import { annotate, selected, selection } from "./state/annotations";
import { openCase } from "./state/cases";
import { dialog, panel, togglePanel } from "./state/chrome";
import { route } from "./state/navigation";
import { railShown } from "./state/preferences";
import type { Kind } from "./state/types";
import { redo, undo } from "./state/undo";

export interface Command {
  name: string;
  /** A family of keys, such as the arrows, passes the pressed one's position to `run`. */
  keys: string[];
  run(which: number): void;
  /** Where it works; by default in the viewer alone. */
  scope?: "case" | "anywhere";
}

const way = (which: number) => (which ? -1 : 1);
const drawing = (kind: Kind, key: string): Command => ({
  name: KINDS[kind].name,
  keys: [key],
  run: () => chooseTool(kind),
});

function showTray(): void {
  if (openCase.value && route.value.page !== "tray") leaveFor({ page: "tray", caseId: openCase.value.id });
}

function toggleNuclei(everywhere: boolean): void {
  const shown = !active.value?.nucleiShown.value;
  for (const pane of panes.value) if (everywhere || pane === active.value) pane.nucleiShown.value = shown;
  if (shown) panel.value = "Nuclei";
  else if (panel.value === "Nuclei" && !panes.value.some((pane) => pane.nucleiShown.value))
    panel.value = null;
}

function cancel(): void {
  if (draft.value) draft.value = null;
  else if (tool.value) chooseTool(null);
  else if (selection.value) selection.value = null;
  else panel.value = null;
}

function deleteSelected(): void {
  if (selected.value) annotate(selected.value.slide, selected.value.annotation.id, null);
  chooseTool(null);
}

export const GO = {
  piece: {
    name: "Next, previous piece of the case",
    keys: ["Space", "Shift+Space"],
    scope: "case",
    run: (which) => step(way(which), "piece"),
  },
  section: { name: "Next, previous section", keys: ["↓", "↑"], run: (which) => step(way(which), "row") },
  stain: {
    name: "Next, previous stain, at the same spot",
    keys: ["→", "←"],
    run: (which) => stepStain(way(which)),
  },
  case: {
    name: "Next, previous case",
    keys: ["PageDown", "PageUp"],
    scope: "case",
    run: (which) => stepCase(way(which)),
  },
  tray: { name: "Tray", keys: ["T"], scope: "anywhere", run: showTray },
  slide: { name: "Slide as scanned", keys: ["O"], scope: "case", run: toggleWholeSlide },
  cases: { name: "All cases", keys: ["/"], scope: "case", run: () => leaveFor({ page: "cases" }) },
} satisfies Record<string, Command>;

export const LOOK = {
  power: {
    name: "1×, 2×, 5×, 10×, 20×, 40×",
    keys: ["1", "2", "3", "4", "5", "6"],
    run: (which) => magnify(PRESETS[which] ?? 1),
  },
  fit: { name: "Whole section", keys: ["0"], run: () => fit() },
  zoom: {
    name: "Zoom in, out",
    keys: ["+", "-"],
    run: (which) => active.value?.view.zoomBy(2 ** way(which)),
  },
  pan: {
    name: "Pan",
    keys: ["Shift+→", "Shift+←", "Shift+↓", "Shift+↑"],
    run: (which) => pan(which < 2 ? [way(which), 0] : [0, way(which - 2)]),
  },
  turn: { name: "Turn by 5° (or Shift and drag)", keys: ["]", "["], run: (which) => turnBy(5 * way(which)) },
  quarter: { name: "Turn by 90°", keys: ["}", "{"], run: (which) => turnBy(90 * way(which)) },
  nuclei: {
    name: "Nuclei in this pane, in all",
    keys: ["N", "Shift+N"],
    run: (which) => toggleNuclei(which > 0),
  },
  rail: { name: "Strip of sections", keys: ["F"], run: () => (railShown.value = !railShown.value) },
} satisfies Record<string, Command>;

export const COMPARE = {
  compare: { name: "Stains side by side", keys: ["C"], run: () => toggleCompare() },
  blink: { name: "Blink between stains", keys: ["B"], run: blink },
  mix: { name: "Swipe, blend, side by side", keys: ["W"], run: cycleMix },
  lock: { name: "Unlock, relock", keys: ["L"], run: toggleLock },
  lockHere: {
    name: "Relock where it is now",
    keys: ["Shift+L"],
    run: () => active.value?.unlocked.value && lockHere(active.value),
  },
} satisfies Record<string, Command>;

export const DRAW = {
  ruler: drawing("ruler", "R"),
  breslow: drawing("breslow", "D"),
  margin: drawing("margin", "M"),
  area: drawing("area", "A"),
  mitoses: drawing("mitoses", "X"),
  region: drawing("region", "G"),
  arrow: drawing("arrow", "V"),
  outline: drawing("outline", "P"),
  note: drawing("note", "E"),
} satisfies Record<Kind, Command>;

export const WORK = {
  confirm: {
    name: "Finish drawing; accept what is offered",
    keys: ["Enter"],
    run: () => (draft.value ? finish() : offer.value && acceptOffer()),
  },
  cancel: { name: "Cancel", keys: ["Escape"], run: cancel },
  remove: { name: "Delete what is selected", keys: ["Delete"], run: deleteSelected },
  undo: {
    name: "Undo, redo",
    keys: ["Ctrl+Z", "Ctrl+Shift+Z"],
    scope: "case",
    run: (which) => (which ? redo() : undo()),
  },
  measurements: { name: "Measurements", keys: ["K"], run: () => togglePanel("Measurements") },
  section: { name: "Correct this section", keys: ["I"], run: () => togglePanel("Section") },
  snapshot: { name: "Snapshot", keys: ["S"], run: () => (dialog.value = { name: "snapshot" }) },
  keys: { name: "Keys", keys: ["?"], scope: "anywhere", run: () => (dialog.value = { name: "keys" }) },
} satisfies Record<string, Command>;

export const GROUPS: Record<string, Record<string, Command>> = {
  Go: GO,
  Look: LOOK,
  Compare: COMPARE,
  "Measure and mark": DRAW,
  Work: WORK,
};
