import { effect } from "@preact/signals";
import { markSeen } from "../state/cases";
import type { Pane } from "./pane";
import { isVisible } from "./stage";

const SEEN_AFTER_MS = 500;

/** A section counts as seen when it has been on screen, sharp, for a moment. */
export function watchSeen(pane: Pane): () => void {
  return effect(() => {
    const { slide, section } = pane.shown.value ?? {};
    if (!slide || !section || section.seen || !pane.loaded.value || pane.trouble.value || !isVisible(pane))
      return;
    const timer = setTimeout(() => markSeen(slide.id, section.id).catch(() => {}), SEEN_AFTER_MS);
    return () => clearTimeout(timer);
  });
}
