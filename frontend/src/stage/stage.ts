/** The panes on screen: made from the route, locked together, and written back to the address. */

import { batch, computed, effect, signal, untracked } from "@preact/signals";
import { PaneLock } from "upright-openseadragon";
import { selection } from "../state/annotations";
import { allLoaded, caseProblem, slideOf } from "../state/cases";
import { panel } from "../state/chrome";
import { go, rewriteAddress, route } from "../state/navigation";
import { complain } from "../state/notices";
import { type Mix, overlaid, type Route, type ViewerRoute } from "../state/route";
import { Pane } from "./pane";

const ADDRESS_DELAY_MS = 200;

export const panes = signal<Pane[]>([]);
export const activeIndex = signal(0);
export const active = computed(() => panes.value[activeIndex.value]);
export const mix = signal<Mix>("beside");
/** In swipe and blend, the pane that lies over the first, and how much of it shows. */
export const frontIndex = signal(1);
export const mixShare = signal(0.5);

export const hover = signal<{ pane: Pane; pointer: PointerEvent } | null>(null);

export const lock = new PaneLock();
/** Changes whenever `lock` maps differently. */
export const lockVersion = signal(0);

export const isForeign = (pane: Pane): boolean =>
  "caseId" in route.value &&
  pane.shown.value !== null &&
  pane.shown.value.slide.case_id !== route.value.caseId;

export const ownPanes = (): Pane[] => panes.value.filter((pane) => !isForeign(pane));

export function isVisible(pane: Pane): boolean {
  const index = panes.value.indexOf(pane);
  if (!overlaid(mix.value)) return true;
  return mix.value === "blink" ? index === activeIndex.value : index === 0 || index === frontIndex.value;
}

export function activate(pane: Pane): void {
  activeIndex.value = panes.value.indexOf(pane);
  if (activeIndex.value) frontIndex.value = activeIndex.value;
}

/** Brings the panes that are not unlocked to `leader`. A slide of another case is never locked. */
export async function relock(leader = active.value): Promise<void> {
  const members = panes.value.filter(
    (pane) => !pane.unlocked.value && !isForeign(pane) && pane.view.shown?.section,
  );
  const lead = members.find((pane) => pane === leader) ?? members[0];
  for (const pane of members) if (pane !== lead) pane.fitted = false;
  await lock.lock(
    members.map(({ view }) => view),
    lead?.view,
  );
  batch(() => {
    for (const pane of panes.value) pane.link.value = lock.kind(pane.view);
    lockVersion.value++;
  });
}

export function currentView(): ViewerRoute | null {
  const specs = panes.value.flatMap((pane) => pane.spec ?? []);
  if (route.value.page !== "viewer" || !specs.length) return null;
  return { ...route.value, panes: specs, active: activeIndex.value, mix: mix.value };
}

/** Like `go`, but Back returns to the very spot that was left. */
export function leaveFor(to: Route): void {
  const view = currentView();
  if (view) rewriteAddress(view);
  go(to);
}

function newPane(): Pane {
  const pane = new Pane();
  pane.view.steered.on(() => {
    activate(pane);
    const moving =
      pane.link.value === "unlinked" ? [pane] : panes.value.filter(({ link }) => link.value !== "unlinked");
    for (const each of moving) each.fitted = false;
  });
  return pane;
}

function setPaneCount(count: number): void {
  for (const pane of panes.value.slice(count)) pane.destroy();
  if (count !== panes.value.length) hover.value = null;
  panes.value = Array.from({ length: count }, (_, index) => panes.value[index] ?? newPane());
}

function arrange(view: ViewerRoute): void {
  const found = view.panes.flatMap((spec) => {
    const slide = slideOf(spec.slide);
    return slide
      ? [{ spec, slide, section: slide.sections.find(({ id }) => id === spec.section) ?? null }]
      : [];
  });
  if (found.length < view.panes.length) complain("A slide of this view is no longer in its case.");
  if (!found.length) {
    go({ page: "tray", caseId: view.caseId }, { replace: true });
    return;
  }
  setPaneCount(found.length);
  activeIndex.value = Math.min(view.active, found.length - 1);
  frontIndex.value = activeIndex.value || 1;
  mix.value = found.length > 1 ? view.mix : "beside";
  for (const [index, { spec, slide, section }] of found.entries()) {
    const pane = panes.value[index] as Pane;
    pane.show({ slide, section }, spec.at);
    pane.provisional = index > 0 && (slide.status === "pending" || section?.match === "pending");
    if (spec.nuclei && !pane.nucleiShown.value) panel.value ??= "Nuclei";
    pane.nucleiShown.value = spec.nuclei ?? false;
    pane.unlocked.value = spec.unlocked ?? false;
  }
  if (!found.some(({ slide }) => slide.id === selection.value?.slide)) selection.value = null;
  void relock();
}

effect(() => {
  const now = route.value;
  const ready = allLoaded.value && !caseProblem.value;
  untracked(() => {
    lock.unlock();
    if (now.page === "viewer" && ready) arrange(now);
    else setPaneCount(0);
  });
});

effect(() => {
  // Read so that any move rewrites the address.
  for (const pane of panes.value) pane.camera.value;
  const view = currentView();
  const timer = view ? setTimeout(() => rewriteAddress(view), ADDRESS_DELAY_MS) : undefined;
  return () => clearTimeout(timer);
});
