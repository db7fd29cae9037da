/** Turns a drawing into a correction of the sections' outlines. */

import type { Slide } from "upright-openseadragon";
import { minus, type Point, plus, polygon, times } from "upright-openseadragon/geometry";
import { correct } from "../state/corrections";
import { sectionAt } from "./sections";

export async function reshapeSections(
  name: "split" | "merge" | "draw",
  slide: Slide,
  points: Point[],
): Promise<void> {
  if (name === "draw") {
    await correct("draw section", slide, "POST", "/sections", { geometry: polygon(points) });
  } else if (name === "merge") {
    const sections = [...new Set(points.flatMap((point) => sectionAt(slide, point)?.id ?? []))];
    if (sections.length < 2) throw new Error("To merge, click inside two different sections.");
    await correct("merge sections", slide, "POST", "/sections/merge", { sections });
  } else {
    const crossed = alongLine(points)
      .map((point) => sectionAt(slide, point))
      .find(Boolean);
    if (!crossed) throw new Error("That line crosses no section.");
    await correct("split section", slide, "POST", `/sections/${crossed.id}/split`, { line: points });
  }
}

/** Points along a line, from its middle outwards: its ends may stray into neighbouring sections. */
function alongLine(line: Point[]): Point[] {
  const samples = line.slice(1).flatMap((to, index) => {
    const from = line[index] ?? to;
    return Array.from({ length: 20 }, (_, step) => plus(from, times(minus(to, from), step / 20)));
  });
  return samples
    .map((point, index) => ({ point, away: Math.abs(index - samples.length / 2) }))
    .sort((a, b) => a.away - b.away)
    .map(({ point }) => point);
}
