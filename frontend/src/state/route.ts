/** Views as URL fragments, which hold ids and numbers but never a name. */

import type { Shown } from "upright-openseadragon";
import type { Point } from "upright-openseadragon/geometry";

export const MOST_PANES = 6;
export const MIXES = ["beside", "above", "blink", "swipe", "blend"] as const;
export type Mix = (typeof MIXES)[number];

/** Whether the panes lie over one another. */
export const overlaid = (mix: Mix): boolean => mix !== "beside" && mix !== "above";

export function columnsFor(panes: number, mix: Mix): number {
  if (mix === "above") return panes > 3 ? 2 : 1;
  return panes === 4 ? 2 : Math.min(3, panes);
}

export interface PaneSpec {
  caseId: string;
  slide: string;
  /** Null for the whole slide. */
  section: number | null;
  nuclei?: boolean;
  unlocked?: boolean;
  /** Without it, all of the section is shown. A section's angle is its saved one, so only slides have one here. */
  at?: { centre: Point; zoom: number; angle?: number };
}

export const specOf = ({ slide, section }: Shown): PaneSpec => ({
  caseId: slide.case_id,
  slide: slide.id,
  section: section?.id ?? null,
});

export interface ViewerRoute {
  page: "viewer";
  caseId: string;
  panes: PaneSpec[];
  active: number;
  mix: Mix;
}

export type Route = { page: "cases" } | { page: "tray" | "summary"; caseId: string } | ViewerRoute;

export function formatRoute(route: Route): string {
  if (route.page === "cases") return "#/";
  if (route.page !== "viewer") return `#/case/${route.caseId}${route.page === "summary" ? "/summary" : ""}`;
  const fields = route.panes.map((pane) => `pane=${formatPane(pane, route.caseId)}`);
  if (route.active) fields.push(`active=${route.active}`);
  if (route.mix !== "beside") fields.push(`mix=${route.mix}`);
  return `#/case/${route.caseId}/view?${fields.join("&")}`;
}

function formatPane({ caseId, slide, section, nuclei, unlocked, at }: PaneSpec, ownCase: string): string {
  const fields = [`slide:${slide}`];
  if (section !== null) fields.push(`section:${section}`);
  if (caseId !== ownCase) fields.push(`case:${caseId}`);
  if (at)
    fields.push(`x:${at.centre[0].toFixed(1)},y:${at.centre[1].toFixed(1)},zoom:${at.zoom.toPrecision(5)}`);
  if (at?.angle) fields.push(`angle:${at.angle.toFixed(1)}`);
  if (nuclei) fields.push("nuclei");
  if (unlocked) fields.push("unlocked");
  return fields.join(",");
}

/** A damaged address leads to the nearest page that it still names. */
export function parseRoute(fragment: string): Route {
  const [, caseId, page, query] = fragment.match(/^#\/case\/([\w-]+)(?:\/(\w+))?(?:\?(.*))?$/) ?? [];
  if (!caseId) return { page: "cases" };
  const fields = new URLSearchParams(query);
  const panes = fields
    .getAll("pane")
    .flatMap((text) => parsePane(text, caseId) ?? [])
    .slice(0, MOST_PANES);
  if (page !== "view" || !panes.length) return { page: page === "summary" ? page : "tray", caseId };
  const active = Number(fields.get("active"));
  const mix = MIXES.find((name) => name === fields.get("mix")) ?? "beside";
  return { page: "viewer", caseId, panes, active: panes[active] ? active : 0, mix };
}

function parsePane(text: string, ownCase: string): PaneSpec | null {
  const fields = new Map(text.split(",").map((field) => field.split(":") as [string, string | undefined]));
  const id = (name: string) => fields.get(name)?.match(/^[\w-]+$/)?.[0];
  const number = (name: string) => Number.parseFloat(fields.get(name) ?? "");
  const slide = id("slide");
  if (!slide) return null;
  const section = Number.isInteger(number("section")) ? number("section") : null;
  const pane: PaneSpec = { caseId: id("case") ?? ownCase, slide, section };
  if (Number.isFinite(number("x") + number("y") + number("zoom")) && number("zoom") > 0) {
    pane.at = { centre: [number("x"), number("y")], zoom: number("zoom") };
    if (Number.isFinite(number("angle"))) pane.at.angle = number("angle");
  }
  if (fields.has("nuclei")) pane.nuclei = true;
  if (fields.has("unlocked")) pane.unlocked = true;
  return pane;
}
