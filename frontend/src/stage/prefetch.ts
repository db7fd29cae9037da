/** Once a view has come to rest, the views that one key leads to are fetched. */

import { effect, untracked } from "@preact/signals";
import { linkable, outlineOf, poseOf, type Shown } from "upright-openseadragon";
import { framing } from "upright-openseadragon/geometry";
import { server } from "../state/connection";
import type { PaneSpec } from "../state/route";
import { sameSpot } from "./layout";
import type { Pane } from "./pane";
import { fetchAhead } from "./sketch";
import { active, panes } from "./stage";
import { nextPiece, nextStain, piecesAround } from "./steps";

const AHEAD_AFTER_MS = 150;

async function prepare(pane: Pane, signal: AbortSignal): Promise<void> {
  const { size } = pane.view;
  const fetchView = async (piece: Shown, at?: PaneSpec["at"]) => {
    if (signal.aborted) return;
    if (piece.section) await linkable(server, piece.slide, piece.section);
    await fetchAhead(piece.slide, { ...framing(outlineOf(piece), poseOf(piece), size), ...at }, size, signal);
  };
  for (const by of ["row", "piece"] as const) {
    const { piece } = nextPiece(1, by);
    for (const each of piece ? piecesAround(piece) : []) await fetchView(each);
  }
  const stain = panes.value.length === 1 && nextStain(1);
  if (stain && !pane.fitted) await fetchView(stain, await sameSpot(pane, stain));
}

effect(() => {
  const pane = active.value;
  if (!pane?.shown.value || !panes.value.every(({ loaded }) => loaded.value)) return;
  // Read so that any move starts the wait again.
  pane.camera.value;
  const stop = new AbortController();
  const timer = setTimeout(() => untracked(() => prepare(pane, stop.signal)), AHEAD_AFTER_MS);
  return () => {
    clearTimeout(timer);
    stop.abort();
  };
});
