import type { Section } from "upright-openseadragon";
import { wrapAngle } from "upright-openseadragon/geometry";

export const ANGLE_SOURCES: Record<Section["angle_source"], string> = {
  user: "set by you",
  match: "from the matched section",
  model: "predicted",
  scanned: "as scanned",
};

export const angleText = (angle: number): string => `${wrapAngle(Math.round(angle))}°`;
