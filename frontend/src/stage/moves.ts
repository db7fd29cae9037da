/** Panning, zooming and turning the active pane. */

import { GREATEST_ZOOM, outlineOf, referenceOf, sameSection } from "upright-openseadragon";
import {
  apply,
  framing,
  invert,
  minus,
  type Point,
  plus,
  times,
  wrapAngle,
} from "upright-openseadragon/geometry";
import { correctSection } from "../state/corrections";
import { notify } from "../state/notices";
import { zoomFor } from "./scale";
import { sectionAt } from "./sections";
import { active, hover, panes } from "./stage";
import { turning } from "./updates";

const PAN_SHARE = 0.4;
const SAVE_TURN_AFTER_MS = 350;

export function fit(pane = active.value): void {
  if (!pane?.view.shown) return;
  const { shown, target, size } = pane.view;
  pane.view.moveTo(shown.section ? framing(outlineOf(shown), target, size) : pane.view.home);
  pane.fitted = true;
}

export function reachable(power: number, mpp: number | null | undefined): boolean {
  return !!mpp && zoomFor(power, mpp) <= GREATEST_ZOOM;
}

/** Zooming in goes towards the pointer, if that is on a section. */
export function magnify(power: number): void {
  const view = active.value?.view;
  const slide = view?.shown?.slide;
  if (!view || !slide?.mpp) {
    notify("Magnification needs the slide's pixel size. Use + and − meanwhile.");
    return;
  }
  const zoom = Math.min(GREATEST_ZOOM, zoomFor(power, slide.mpp));
  const [over, now] = [hover.value, view.camera];
  const held = over?.pane.view === view && view.pointAt(over.pointer);
  if (held && zoom > now.zoom && sectionAt(slide, held)) {
    view.moveTo({ zoom, centre: plus(held, times(minus(now.centre, held), now.zoom / zoom)) });
  } else {
    view.moveTo({ zoom });
  }
}

export function pan([right, down]: Point): void {
  const view = active.value?.view;
  if (!view) return;
  const [width, height] = view.size;
  const goal: Point = [width * (0.5 + PAN_SHARE * right), height * (0.5 + PAN_SHARE * down)];
  view.moveTo({ centre: apply(invert(view.toScreen), goal) });
}

let unsent: { key: string; timer: number; save(): void } | null = null;

/** Turns a section and all that are matched to it, and saves the angle once the turning stops. */
export function turnBy(degrees: number, pane = active.value): void {
  const { slide, section } = pane?.shown.value ?? {};
  if (!pane || !slide) return;
  if (!section) {
    pane.view.moveTo({ angle: pane.view.target.angle + degrees }, { immediately: true });
    return;
  }
  const key = `${slide.id}/${section.id}`;
  if (unsent && unsent.key !== key) unsent.save();
  turning.value = true;
  for (const { view } of panes.value) {
    const other = view.shown?.section;
    if (
      view.shown &&
      other &&
      sameSection(referenceOf(view.shown.slide, other), referenceOf(slide, section))
    ) {
      const view_angle = wrapAngle(other.view_angle + degrees);
      view.update({ ...view.shown, section: { ...other, view_angle, angle_source: "user" } });
    }
  }
  clearTimeout(unsent?.timer);
  const save = () => {
    clearTimeout(unsent?.timer);
    unsent = null;
    void correctSection("turn", slide, section.id, { angle: wrapAngle(section.view_angle + degrees) });
    turning.value = false;
  };
  unsent = { key, save, timer: window.setTimeout(() => !dragging && save(), SAVE_TURN_AFTER_MS) };
}

let dragging = false;

/** While a drag lasts, its turn is one correction. */
export function holdTurn(held: boolean): void {
  dragging = held;
  if (!held) unsent?.save();
}

/** Null gives the angle back to the model. */
export function setAngle(angle: number | null, pane = active.value): void {
  const { slide, section } = pane?.shown.value ?? {};
  if (slide && section) void correctSection("turn", slide, section.id, { angle });
}
