/** Going from section to section, stain to stain and case to case. */

import type { Shown } from "upright-openseadragon";
import { caseOf, openCase } from "../state/cases";
import { route } from "../state/navigation";
import { complain, notify } from "../state/notices";
import { MOST_PANES, specOf, type ViewerRoute } from "../state/route";
import {
  blockSlides,
  type Piece,
  partnerOf,
  rowIndex,
  rowsOf,
  samePiece,
  unseenIn,
  viewable,
} from "../state/tray";
import { comparison, sectionInView, showInPane } from "./layout";
import { active, activeIndex, currentView, isForeign, leaveFor, mix, ownPanes, panes } from "./stage";

type Way = 1 | -1;

export const viewOf = (piece: Shown): ViewerRoute => ({
  page: "viewer",
  caseId: piece.slide.case_id,
  panes: [specOf(piece)],
  active: 0,
  mix: "beside",
});

/** A piece in the present layout: alone, or among the stains now being compared. */
export function piecesAround(piece: Shown): Shown[] {
  const [found, own] = [openCase.value, ownPanes()];
  if (!found || own.length < 2) return [piece];
  const inBlock = blockSlides(found, piece.slide);
  const slides = own.flatMap((pane) => inBlock.filter(({ id }) => id === pane.shown.value?.slide.id));
  if (new Set(slides).size < own.length || !slides.some(({ id }) => id === piece.slide.id)) {
    return comparison(found, piece);
  }
  return slides.map((slide) => (slide.id === piece.slide.id ? piece : partnerOf(found, piece, slide)));
}

export function openPiece(piece: Shown): void {
  const [pieces, own] = [piecesAround(piece), ownPanes()];
  const specs = pieces.map((each, index) => ({ ...specOf(each), nuclei: own[index]?.nucleiShown.value }));
  const foreign = panes.value.filter(isForeign).flatMap((pane) => pane.spec ?? []);
  const all = [...specs, ...foreign].slice(0, MOST_PANES);
  leaveFor({ ...viewOf(piece), panes: all, active: pieces.indexOf(piece), mix: mix.value });
}

/** The piece that a step leads to, and the unreadable slides on the way. */
export function nextPiece(way: Way, by: "piece" | "row"): { piece?: Shown; skipped: Piece[] } {
  const [found, own] = [openCase.value, ownPanes()];
  const from = (own.find((pane) => pane === active.value && own.length === 1) ?? own[0])?.shown.value;
  if (!found || !from) return { skipped: [] };
  const rows = rowsOf(found);
  if (by === "row" || own.length > 1) {
    const at = rowIndex(rows, from);
    const ahead = way > 0 ? rows.slice(at + 1) : rows.slice(0, at).reverse();
    const row = ahead.map((cells) => cells.filter(viewable)).find((cells) => cells.length) ?? [];
    const sameSlide = row.find(({ slide }) => slide.id === from.slide.id);
    return {
      piece: sameSlide ?? row.find(({ slide }) => slide.stain === from.slide.stain) ?? row[0],
      skipped: [],
    };
  }
  const order = way > 0 ? rows.flat() : rows.flat().reverse();
  const ahead = order.slice(order.findIndex((piece) => samePiece(piece, from)) + 1);
  const piece = ahead.find(viewable);
  return { piece, skipped: ahead.slice(0, piece && ahead.indexOf(piece)) };
}

export function step(way: Way, by: "piece" | "row"): void {
  const found = openCase.value;
  if (!found) return;
  if (route.value.page !== "viewer") {
    const first = [...unseenIn(found), ...rowsOf(found).flat()].find(viewable);
    if (first) leaveFor(viewOf(first));
    return;
  }
  const { piece, skipped } = nextPiece(way, by);
  const unseen = unseenIn(found).filter(
    (each) => !panes.value.some(({ view }) => view.shown && samePiece(view.shown, each)),
  );
  if (piece) openPiece(piece);
  else if (way < 0) notify("This is the first section of the case.");
  else
    notify(
      `End of the case. ${unseen.length ? `Not seen yet: ${unseen.length}.` : "Every section has been seen."}`,
    );
  if (skipped.length) complain(`Could not be read: ${skipped.map(({ slide }) => slide.name).join(", ")}`);
}

export function nextStain(way: Way): Shown | undefined {
  const from = active.value?.shown.value;
  const found = from && caseOf(from.slide.case_id);
  if (!found || !from) return undefined;
  const slides = blockSlides(found, from.slide);
  const slide = slides.at((slides.findIndex(({ id }) => id === from.slide.id) + way) % slides.length);
  if (!slide || slide.id === from.slide.id) return undefined;
  return from.section ? partnerOf(found, from, slide) : { slide, section: null };
}

export async function stepStain(way: Way): Promise<void> {
  const piece = nextStain(way);
  if (piece) await showInPane(activeIndex.value, piece, { keepSpot: true });
  else notify("This block has no other slide.");
}

let leftForSlide: { slide: string; view: ViewerRoute } | null = null;

/** To the slide as scanned, and back to the view that was left. */
export function toggleWholeSlide(): void {
  const [view, pane] = [currentView(), active.value];
  const shown = pane?.shown.value;
  if (!view || !pane || !shown) {
    const slide = openCase.value && rowsOf(openCase.value).flat().find(viewable)?.slide;
    if (slide) leaveFor(viewOf({ slide, section: null }));
  } else if (shown.section || view.panes.length > 1) {
    leftForSlide = { slide: shown.slide.id, view };
    leaveFor(viewOf({ slide: shown.slide, section: null }));
  } else {
    leaveFor(
      leftForSlide?.slide === shown.slide.id ? leftForSlide.view : viewOf(sectionInView(pane, shown.slide)),
    );
  }
}

export function stepCase(way: Way): void {
  const caseId = way > 0 ? openCase.value?.next : openCase.value?.previous;
  if (caseId) leaveFor({ page: "tray", caseId });
  else if (openCase.value) notify(`This is the ${way > 0 ? "last" : "first"} case.`);
}
