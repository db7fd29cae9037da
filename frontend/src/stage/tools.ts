/** The drawing tools: what each collects, and what becomes of it. */

import { signal } from "@preact/signals";
import { randomId, type Slide } from "upright-openseadragon";
import { apply, distance, encloses, invert, type Point, plus, posed } from "upright-openseadragon/geometry";
import { annotate, selected, selection } from "../state/annotations";
import { panel } from "../state/chrome";
import { route } from "../state/navigation";
import { complain, notify } from "../state/notices";
import type { Content, Kind } from "../state/types";
import { pin } from "./alignment";
import { reshapeSections } from "./outlines";
import type { Pane } from "./pane";
import { KINDS, mitosesFrame } from "./shapes";
import { active, panes } from "./stage";

export type Tool = Kind | "split" | "draw" | "merge" | "landmark";

const RING_HINT = "or click its corners and press Enter.";

/** `points` is how many a tool takes; a path takes any number. There is a hint for each point. */
export const TOOLS: Record<Tool, { points: number | "path"; hints: string[] }> = {
  ruler: { points: 2, hints: ["Drag from end to end, or click one end.", "Click the other end."] },
  margin: { points: 2, hints: ["Click the edge of the lesion.", "Click the margin."] },
  breslow: {
    points: 3,
    hints: [
      "Drag a line along the top of the granular layer, or the ulcer's base.",
      "Click the other end of the surface line.",
      "Click the deepest tumour cell. You can pan and zoom first.",
    ],
  },
  area: { points: "path", hints: [`Draw around the area, ${RING_HINT}`] },
  mitoses: { points: 1, hints: ["Click the hot spot to place a 1 mm² frame."] },
  region: { points: "path", hints: [`Draw around the region to count, ${RING_HINT}`] },
  arrow: { points: 2, hints: ["Drag towards what the arrow should point at.", "Click the arrow's tip."] },
  outline: { points: "path", hints: [`Draw an outline, ${RING_HINT}`] },
  note: { points: 1, hints: ["Click where the note belongs."] },
  split: { points: "path", hints: ["Draw a line right across a section, from glass to glass."] },
  draw: { points: "path", hints: [`Draw around the tissue, ${RING_HINT}`] },
  merge: { points: 2, hints: ["Click the first of two sections.", "Click the section to join it to."] },
  landmark: {
    points: 2,
    hints: ["Click a structure in one pane.", "Click the same structure in another pane."],
  },
};

export const tool = signal<Tool | null>(null);
/** What has been drawn so far, and where the pointer would put the next point. */
export const draft = signal<{ pane: Pane; points: Point[]; next?: Point } | null>(null);
/** The selected annotation while one of its points is being dragged. */
export const reshaping = signal<Content | null>(null);

export const isKind = (name: Tool | null): name is Kind => name !== null && name in KINDS;
export const blank = (kind: Kind, points: readonly Point[]): Content => ({
  kind,
  points,
  text: "",
  at_least: false,
  marks: [],
});

export const counting = (): boolean =>
  tool.value === "mitoses" && selected.value?.annotation.kind === "mitoses";

export function chooseTool(name: Tool | null): void {
  draft.value = null;
  if (name === "mitoses" && !active.value?.shown.value?.slide.mpp) {
    notify("A 1 mm² frame needs the slide's pixel size.");
    return;
  }
  tool.value = tool.value === name ? null : name;
  if (tool.value && !counting()) selection.value = null;
}

export function addPoint(pane: Pane, point: Point): void {
  const [name, sofar] = [tool.value, draft.value];
  const first = sofar?.points[0];
  if (!name) return;
  if (name === "landmark") {
    if (!sofar || !first || sofar.pane === pane) {
      draft.value = { pane, points: [point] };
    } else {
      chooseTool(null);
      void pin([sofar.pane, first], [pane, point]);
    }
    return;
  }
  const points = sofar?.pane === pane ? sofar.points : [];
  const last = points.at(-1);
  // The second click of a double click adds nothing.
  if (last && distance(last, point) * pane.view.camera.zoom < 3) return;
  draft.value = { pane, points: [...points, point] };
  if (points.length + 1 === TOOLS[name].points) finish();
}

/** Ends the drawing, if it has enough points. */
export function finish(): void {
  const [name, sofar] = [tool.value, draft.value];
  const slide = sofar?.pane.shown.value?.slide;
  if (!name || !sofar || !slide) return;
  const wanted = TOOLS[name].points;
  if (sofar.points.length < (wanted !== "path" ? wanted : name === "split" ? 2 : 3)) return;
  draft.value = null;
  if (name !== "mitoses") tool.value = null;
  if (isKind(name)) addAnnotation(name, sofar.pane, slide, sofar.points);
  else if (name !== "landmark") reshapeSections(name, slide, sofar.points).catch(complain);
}

function addAnnotation(kind: Kind, pane: Pane, slide: Slide, points: Point[]): void {
  const id = randomId();
  const up = apply(invert(posed(pane.view.camera)), [0, -100]);
  const all = kind === "mitoses" ? points.flatMap((centre) => [centre, plus(centre, up)]) : points;
  annotate(slide.id, id, blank(kind, all));
  selection.value = { slide: slide.id, id };
  if (kind === "region") {
    for (const each of panes.value)
      if (each === pane || each.link.value !== "unlinked") each.nucleiShown.value = true;
    panel.value = "Nuclei";
  }
}

/** Marks a mitosis in the selected frame, or unmarks the one that is there. */
export function countAt(pane: Pane, point: Point, reachPx: number): void {
  const { slide, annotation } = selected.value ?? {};
  const [centre, above] = annotation?.points ?? [];
  const shown = pane.shown.value?.slide;
  if (!slide || !annotation || !centre || !above || shown?.id !== slide || !shown.mpp) return;
  if (!encloses(mitosesFrame(centre, above, shown.mpp), point)) {
    notify("Only mitoses inside the frame count.");
    return;
  }
  const others = annotation.marks.filter((mark) => distance(mark, point) > reachPx);
  const marks = others.length < annotation.marks.length ? others : [...others, point];
  annotate(slide, annotation.id, { ...annotation, marks });
}

route.subscribe(() => {
  draft.value = null;
  tool.value = null;
});
