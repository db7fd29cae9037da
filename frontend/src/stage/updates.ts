/**
 * Keeps the panes abreast of the server. Tissue never moves under the user's eyes: a new angle or match is
 * offered, unless the user's own correction made it.
 */

import { computed, effect, signal, untracked } from "@preact/signals";
import type { Section, Shown } from "upright-openseadragon";
import { angleBetween } from "upright-openseadragon/geometry";
import { openCase, openSlides, slideOf } from "../state/cases";
import { unsavedCorrections } from "../state/corrections";
import { go } from "../state/navigation";
import { specOf } from "../state/route";
import { partnerOf, samePiece } from "../state/tray";
import type { Pane } from "./pane";
import { currentView, isForeign, panes, relock } from "./stage";

/** A turn is under way that has not been sent yet. */
export const turning = signal(false);
const correcting = computed(() => turning.value || unsavedCorrections.value > 0);

function latest(pane: Pane): Shown | null {
  const shown = pane.shown.value;
  const slide = shown && slideOf(shown.slide.id);
  if (!slide) return null;
  // While a slide is analysed anew, as after a change of model, its section stays on screen.
  const kept = slide.status === "pending" ? shown.section : null;
  return { slide, section: slide.sections.find(({ id }) => id === shown.section?.id) ?? kept };
}

const turned = (old: Section, now: Section): boolean =>
  angleBetween(old.view_angle, now.view_angle) > 0.05 || old.mirrored !== now.mirrored;

function change(pane: Pane): "angle" | "match" | null {
  const [old, now] = [pane.shown.value?.section, latest(pane)?.section];
  if (!old || !now) return null;
  if (pane.link.value !== "unlinked" && old.alignment !== now.alignment) return "match";
  return turned(old, now) ? "angle" : null;
}

/** For a pane that was filled before the matches were known: the section that belongs there. */
function betterPartner(pane: Pane): Shown | null {
  const [first, own, found] = [panes.value[0]?.shown.value, latest(pane), openCase.value];
  if (!pane.provisional || isForeign(pane) || !first?.section || !own || !found) return null;
  const partner = partnerOf(found, first, own.slide);
  return samePiece(partner, own) ? null : partner;
}

export const offer = computed(() => {
  if (correcting.value) return null;
  const changes = panes.value.map((pane) => (betterPartner(pane) ? "match" : change(pane)));
  if (changes.includes("match")) return "A better alignment of these stains is ready.";
  return changes.includes("angle") ? "A new angle for this section is ready." : null;
});

export function acceptOffer(): void {
  const view = currentView();
  const partners = panes.value.map(betterPartner);
  if (view && partners.some(Boolean)) {
    const specs = view.panes.map((spec, index) => ({
      ...spec,
      ...(partners[index] && specOf(partners[index])),
    }));
    go({ ...view, panes: specs, active: 0 }, { replace: true });
  } else {
    takeUp({ moving: true });
  }
}

function takeUp({ moving }: { moving: boolean }): void {
  let links = false;
  for (const pane of panes.value) {
    const [old, now] = [pane.shown.value, latest(pane)];
    if (!old || !now) continue;
    const held = old.section && now.section && !moving && change(pane);
    links ||=
      !held && (change(pane) !== null || old.slide.mpp !== now.slide.mpp || !old.section !== !now.section);
    if (held && old.section && now.section) {
      const { view_angle, mirrored, angle_source, alignment, matched_to, match } = old.section;
      now.section = { ...now.section, view_angle, mirrored, angle_source, alignment, matched_to, match };
    } else if (!moving && old.section && now.section) {
      // A turn too small to offer is not applied either.
      now.section = { ...now.section, view_angle: old.section.view_angle };
    }
    const reshaped = JSON.stringify(old.section?.geometry) !== JSON.stringify(now.section?.geometry);
    pane.view.update(now);
    if (pane.fitted && (moving || (reshaped && !held))) pane.view.place(pane.view.home);
  }
  if (links || moving) void relock();
}

let wasCorrecting = false;
effect(() => {
  // Read so that this runs whenever a case is fetched.
  openSlides.value;
  const busy = correcting.value;
  untracked(() => {
    if (!busy) takeUp({ moving: wasCorrecting });
    wasCorrecting = busy;
  });
});
