export { fitCanvas } from "./canvas";
export { type ChannelEvent, pause, randomId } from "./channel";
export type { Camera, Point } from "./geometry";
export { type Link, link, referenceOf, sameSection } from "./link";
export { linkable, PaneLock } from "./lock";
export { NucleiLayer, type NucleiStatus } from "./nuclei/layer";
export {
  DEFAULT_STYLE,
  DENSEST_PER_MM2,
  DENSITY_COLOURS,
  type Group,
  type Grouping,
  groupOf,
  type NucleiStyle,
} from "./nuclei/style";
export type { Nucleus } from "./nuclei/tile";
export { GREATEST_ZOOM, rendererName, viewerOptions } from "./options";
export { type Pyramid, pyramidOf } from "./pyramid";
export { Server, ServerError } from "./server";
export type * from "./types";
export { outlineOf, poseOf, type Shown, UprightView } from "./view";
