/** Which panes there are, what each shows, and how they lie together. */

import { link, linkable, type Shown, type Slide } from "upright-openseadragon";
import { openCase } from "../state/cases";
import { dialog } from "../state/chrome";
import { server } from "../state/connection";
import { type Mix, MOST_PANES, type PaneSpec, specOf } from "../state/route";
import { blockSlides, partnerOf, stainsToCompare } from "../state/tray";
import type { Case } from "../state/types";
import type { Pane } from "./pane";
import { sectionAt } from "./sections";
import {
  activate,
  active,
  activeIndex,
  currentView,
  isForeign,
  leaveFor,
  mix,
  ownPanes,
  panes,
} from "./stage";

export function comparison(found: Case, piece: Shown): Shown[] {
  const others = stainsToCompare(found, piece).filter(({ id }) => id !== piece.slide.id);
  const kept = new Set([piece.slide.id, ...others.slice(0, MOST_PANES - 1).map(({ id }) => id)]);
  return blockSlides(found, piece.slide)
    .filter(({ id }) => kept.has(id))
    .map((slide) => (slide.id === piece.slide.id ? piece : partnerOf(found, piece, slide)));
}

/** The pane's present spot and scale, on another section of its case. */
export async function sameSpot(pane: Pane, to: Shown): Promise<PaneSpec["at"]> {
  const [from, { centre, zoom }] = [pane.shown.value, pane.view.target];
  if (pane.fitted || !from?.section || !to.section) return undefined;
  const there = link(
    await linkable(server, from.slide, from.section),
    await linkable(server, to.slide, to.section),
  );
  return { centre: there.fromAnchor(centre), zoom: zoom / there.scale };
}

/** Past the last pane, adds one. */
export async function showInPane(index: number, piece: Shown, { keepSpot = false } = {}): Promise<void> {
  const pane = panes.value[index];
  const at = keepSpot && pane ? await sameSpot(pane, piece) : undefined;
  const view = currentView();
  if (!view) return;
  const place = Math.min(index, MOST_PANES - 1);
  const specs = view.panes.toSpliced(place, 1, { ...specOf(piece), nuclei: view.panes[place]?.nuclei, at });
  const leader = at || specs.length === 1 ? place : specs.findIndex((_, other) => other !== place);
  leaveFor({ ...view, panes: specs, active: leader });
}

export function closePane(index: number): void {
  const view = currentView();
  if (!view) return;
  const specs = view.panes.toSpliced(index, 1);
  const caseId = specs.find((spec) => spec.caseId === view.caseId)?.caseId ?? specs[0]?.caseId ?? view.caseId;
  leaveFor({ ...view, caseId, panes: specs, active: 0 });
}

/** The section under the middle of a whole-slide view, else the slide's first. */
export function sectionInView({ view }: Pane, slide: Slide): Shown {
  const under = sectionAt(slide, view.target.centre);
  return { slide, section: under ?? slide.sections[0] ?? null };
}

export function toggleCompare(as: Mix = "beside"): void {
  const [view, found, pane] = [currentView(), openCase.value, active.value];
  const [shown, spec] = [pane?.shown.value, pane?.spec];
  if (!view || !found || !pane || !shown || !spec) return;
  if (view.panes.length > 1) {
    const kept = isForeign(pane) ? (ownPanes()[0]?.spec ?? spec) : spec;
    leaveFor({ ...view, panes: [{ ...kept, unlocked: false }], active: 0, mix: "beside" });
    return;
  }
  const piece = shown.section ? shown : sectionInView(pane, shown.slide);
  const pieces = comparison(found, piece);
  const specs = pieces.map((each) => (each === shown ? spec : specOf(each)));
  if (pieces.length < 2) dialog.value = { name: "picker", pane: 1 };
  else leaveFor({ ...view, panes: specs, active: pieces.indexOf(piece), mix: as });
}

/** Lays the stains over one another and brings the next to the top. */
export function blink(): void {
  if (panes.value.length < 2) toggleCompare("blink");
  else mix.value = "blink";
  const next = panes.value[(activeIndex.value + 1) % panes.value.length];
  if (next) activate(next);
}

export function cycleMix(): void {
  if (panes.value.length < 2) toggleCompare("swipe");
  else mix.value = mix.value === "swipe" ? "blend" : mix.value === "blend" ? "beside" : "swipe";
}
