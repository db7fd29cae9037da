/** What the mouse, pen or finger does in a pane, besides the panning and zooming that OpenSeadragon does. */

import { distance, type Point } from "upright-openseadragon/geometry";
import { annotate, annotationsOf, selected, selection } from "../state/annotations";
import type { Annotation } from "../state/types";
import { showInPane } from "./layout";
import { holdTurn, turnBy } from "./moves";
import type { Pane } from "./pane";
import { sectionAt } from "./sections";
import { distanceToSegment, segmentsOf } from "./shapes";
import { activeIndex, hover, panes } from "./stage";
import { addPoint, countAt, counting, draft, finish, reshaping, TOOLS, tool } from "./tools";

const CLICK_PX = 5;
const PICK_PX = 9;
const MOST_HANDLES = 24;

interface Drag {
  move(point: Point, event: PointerEvent): void;
  end(point: Point): void;
}

/** A freehand outline has too many points to drag one by one, and a mitoses frame stays where it was counted. */
export const handlesOf = ({ kind, points }: Pick<Annotation, "kind" | "points">): readonly Point[] =>
  kind === "mitoses" || points.length > MOST_HANDLES ? [] : points;

const reach = (pane: Pane): number => PICK_PX / pane.view.camera.zoom;

function turnDrag(pane: Pane, start: PointerEvent): Drag {
  const { left, top, width, height } = pane.element.getBoundingClientRect();
  const bearing = ({ clientX, clientY }: PointerEvent) =>
    (Math.atan2(clientY - top - height / 2, clientX - left - width / 2) * 180) / Math.PI;
  let last = bearing(start);
  return {
    move(_, event) {
      holdTurn(true);
      turnBy(bearing(event) - last, pane);
      last = bearing(event);
    },
    end: () => holdTurn(false),
  };
}

function handleDrag(pane: Pane, start: Point): Drag | null {
  const { slide, annotation } = selected.value ?? {};
  if (!annotation || !slide || slide !== pane.shown.value?.slide.id) return null;
  const index = handlesOf(annotation).findIndex((point) => distance(point, start) < reach(pane));
  const moved = (point: Point) => ({ ...annotation, points: annotation.points.with(index, point) });
  if (index < 0) return null;
  return {
    move(point) {
      reshaping.value = moved(point);
    },
    end(point) {
      annotate(slide, annotation.id, moved(point));
      reshaping.value = null;
    },
  };
}

/** Once a drawing has begun by clicks, drags pan, so that its next point can lie off screen. */
function drawDrag(pane: Pane, start: Point): Drag | null {
  const name = tool.value;
  if (!name || draft.value || name === "landmark" || name === "merge" || TOOLS[name].points === 1)
    return null;
  const freehand = TOOLS[name].points === "path";
  return {
    move(point) {
      if (!draft.value) addPoint(pane, start);
      if (freehand) addPoint(pane, point);
      else draft.value = { pane, points: [start], next: point };
    },
    end(point) {
      addPoint(pane, point);
      finish();
    },
  };
}

function click(pane: Pane, point: Point): void {
  const shown = pane.shown.value;
  if (!shown) return;
  const { slide } = shown;
  const [start, , third] = draft.value?.points ?? [];
  const closes = tool.value && TOOLS[tool.value].points === "path" && start && third;
  if (counting()) countAt(pane, point, reach(pane));
  else if (closes && distance(start, point) < reach(pane)) finish();
  else if (tool.value) addPoint(pane, point);
  else {
    const picked = annotationsOf(slide.id).findLast((annotation) =>
      segmentsOf(annotation, slide.mpp).some((segment) => distanceToSegment(point, segment) < reach(pane)),
    );
    const zoomedOut = pane.view.camera.zoom < 2 * pane.view.home.zoom;
    const section = !picked && !selection.value && !shown.section && zoomedOut && sectionAt(slide, point);
    selection.value = picked ? { slide: slide.id, id: picked.id } : null;
    if (section) void showInPane(panes.value.length > 1 ? activeIndex.value : 0, { slide, section });
  }
}

export function watchPointer(pane: Pane): void {
  const { view, element } = pane;
  let press: { at: Point; drag: Drag | null; moved: boolean } | null = null;
  const eventOf = (event: { originalEvent: Event }) => event.originalEvent as PointerEvent;

  view.viewer.addHandler("canvas-press", (event) => {
    const pointer = eventOf(event);
    const point = view.pointAt(pointer);
    const drag = pointer.shiftKey
      ? turnDrag(pane, pointer)
      : (drawDrag(pane, point) ?? handleDrag(pane, point));
    press = { at: [pointer.clientX, pointer.clientY], drag, moved: false };
  });
  view.viewer.addHandler("canvas-drag", (event) => {
    const pointer = eventOf(event);
    if (!press) return;
    press.moved ||= distance(press.at, [pointer.clientX, pointer.clientY]) > CLICK_PX;
    event.preventDefaultAction = press.drag !== null;
    if (press.moved) press.drag?.move(view.pointAt(pointer), pointer);
  });
  view.viewer.addHandler("canvas-drag-end", (event) => {
    Object.assign(event, { preventDefaultAction: Boolean(press?.drag) });
  });
  view.viewer.addHandler("canvas-pinch", () => {
    press = null;
  });
  view.viewer.addHandler("canvas-release", (event) => {
    const point = view.pointAt(eventOf(event));
    if (press?.moved) press.drag?.end(point);
    else if (press) click(pane, point);
  });
  view.viewer.addHandler("canvas-double-click", (event) => {
    event.preventDefaultAction = tool.value !== null || selection.value !== null;
    finish();
  });

  element.addEventListener("pointermove", (event) => {
    const point = view.pointAt(event);
    hover.value = { pane, pointer: event };
    if (draft.value?.pane === pane && !event.buttons) draft.value = { ...draft.value, next: point };
  });
  element.addEventListener("pointerleave", () => {
    hover.value = null;
  });
}
