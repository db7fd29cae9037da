/** Paints a pane's vector layer: section outlines, annotations, echoed regions and the drawing in hand. */

import { computed, effect } from "@preact/signals";
import type { Slide } from "upright-openseadragon";
import {
  apply,
  type Box,
  boxAround,
  fieldOf,
  outerRings,
  pathOf,
  type Ring,
} from "upright-openseadragon/geometry";
import { annotationsOf, selected } from "../state/annotations";
import { sectionName } from "../state/tray";
import { freshContext } from "./canvas";
import { circle, drawAnnotation, INK, stroke, tag } from "./drawing";
import type { Pane } from "./pane";
import { handlesOf } from "./pointer";
import { type Region, regionsIn } from "./regions";
import { captionOf, extentOf, provisionalLabel } from "./shapes";
import { blank, draft, isKind, reshaping, tool } from "./tools";

const CAPTION_ROOM_PX = 600;

const overlap = (a: Box, b: Box): boolean =>
  a.left <= b.right && b.left <= a.right && a.top <= b.bottom && b.top <= a.bottom;

const onScreen = ({ view }: Pane, points: Ring) => {
  const { toScreen } = view;
  return points.map((point) => apply(toScreen, point));
};

function drawSections(context: CanvasRenderingContext2D, pane: Pane, slide: Slide): void {
  for (const section of slide.sections) {
    const rings = outerRings(section.geometry).map((ring) => onScreen(pane, ring));
    const colour = section.seen ? INK.section : INK.measure;
    for (const ring of rings) stroke(context, pathOf(ring), colour, section.fragment);
    const { left, right, top } = boxAround(rings.flat());
    const name = section.fragment ? String(section.id) : sectionName(section);
    tag(context, `${name}${section.seen ? " ✓" : ""}`, [(left + right) / 2, top - 16], colour, true);
  }
}

/** What belongs in a snapshot. */
export function drawAnnotations(context: CanvasRenderingContext2D, pane: Pane, regions: Region[]): void {
  const slide = pane.shown.value?.slide;
  if (!slide) return;
  const { toScreen, camera, size } = pane.view;
  const field = boxAround(fieldOf(camera, [size[0] + CAPTION_ROOM_PX, size[1] + CAPTION_ROOM_PX]));
  for (const annotation of annotationsOf(slide.id)) {
    const moving = annotation.id === selected.value?.annotation.id && reshaping.value;
    if (!moving && !overlap(field, boxAround(extentOf(annotation, slide.mpp)))) continue;
    const caption = moving ? provisionalLabel(moving, slide.mpp) : captionOf(annotation);
    drawAnnotation(context, moving || annotation, caption, toScreen, slide.mpp);
  }
  for (const { ring, echo } of regions) {
    if (echo)
      drawAnnotation(context, blank("region", ring), "approximate", toScreen, slide.mpp, { dashed: true });
  }
}

function drawInHand(context: CanvasRenderingContext2D, pane: Pane, slide: Slide): void {
  const [name, sofar] = [tool.value, draft.value?.pane === pane ? draft.value : null];
  const points = sofar ? [...sofar.points, ...(sofar.next && name !== "landmark" ? [sofar.next] : [])] : [];
  if (isKind(name) && sofar) {
    const content = blank(name, points);
    drawAnnotation(context, content, provisionalLabel(content, slide.mpp), pane.view.toScreen, slide.mpp);
  } else if (sofar) {
    stroke(context, pathOf(onScreen(pane, points), name === "draw"), INK.selected, true);
  }
  const own = selected.value?.slide === slide.id ? (reshaping.value ?? selected.value.annotation) : null;
  const handles = sofar ? sofar.points.slice(0, 1) : own ? handlesOf(own) : [];
  context.fillStyle = "#ffffff";
  for (const point of onScreen(pane, handles)) {
    stroke(context, circle(point, 4), INK.selected);
    context.fill(circle(point, 3));
  }
}

export function watchMarks(pane: Pane): () => void {
  const regions = computed(() => regionsIn(pane));
  const paint = () => {
    const { slide, section } = pane.shown.value ?? {};
    const outlined = !section || tool.value === "split" || tool.value === "merge" || tool.value === "draw";
    const drawn = slide && annotationsOf(slide.id).length + regions.value.length > 0;
    // An empty layer would still cost a pass over the screen in every frame.
    pane.marks.hidden = !outlined && !drawn && draft.value?.pane !== pane;
    if (!slide || pane.marks.hidden) return;
    const context = freshContext(pane.marks, pane.view.size);
    if (outlined) drawSections(context, pane, slide);
    drawAnnotations(context, pane, regions.value);
    drawInHand(context, pane, slide);
  };
  pane.view.drawn.on(paint);
  return effect(paint);
}
