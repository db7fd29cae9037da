/** Tiles fetched ahead of need, which can be drawn at once while OpenSeadragon is still loading its own. */

import { type Pyramid, pyramidOf, type Slide, viewerOptions } from "upright-openseadragon";
import {
  type Camera,
  cellsInView,
  type Size,
  slideToScreen,
  transformCanvas,
} from "upright-openseadragon/geometry";
import { server } from "../state/connection";
import { freshContext } from "./canvas";

const KEPT_TILES = 500;
const PARALLEL_REQUESTS = 2;

const pyramids = new Map<string, Pyramid>();
const images = new Map<string, HTMLImageElement>();

/** The tiles that OpenSeadragon will choose for this view. */
function tilesFor(slide: Slide, camera: Camera, size: Size) {
  const pyramid = pyramids.get(slide.id);
  if (!pyramid) return [];
  const finest = Math.ceil(Math.log2(Math.max(slide.width, slide.height)));
  const wanted = Math.log2((viewerOptions().minPixelRatio ?? 0.5) / (camera.zoom * devicePixelRatio));
  const halvings = Math.max(0, Math.min(finest, Math.ceil(wanted)));
  const span = pyramid.tileSize * 2 ** halvings;
  const grid: Size = [Math.ceil(slide.width / span), Math.ceil(slide.height / span)];
  return cellsInView(camera, size, span, grid).map(([column, row]) => ({
    url: `${pyramid.url}${finest - halvings}/${column}_${row}.${pyramid.format}`,
    left: column * span,
    top: row * span,
    downsample: 2 ** halvings,
  }));
}

async function fetchTile(url: string): Promise<void> {
  const image = images.get(url) ?? Object.assign(new Image(), { fetchPriority: "low", src: url });
  await image.decode();
  images.delete(url);
  images.set(url, image);
  const [oldest] = images.keys();
  if (oldest && images.size > KEPT_TILES) images.delete(oldest);
}

/** Failures are left for the viewer to report, should the user go there. */
export async function fetchAhead(
  slide: Slide,
  camera: Camera,
  size: Size,
  signal?: AbortSignal,
): Promise<void> {
  const pyramid = await pyramidOf(server, slide).catch(() => null);
  if (pyramid) pyramids.set(slide.id, pyramid);
  const tiles = tilesFor(slide, camera, size).values();
  const work = async () => {
    for (const { url } of tiles) if (!signal?.aborted) await fetchTile(url).catch(() => {});
  };
  await Promise.all(Array.from({ length: PARALLEL_REQUESTS }, work));
}

/** Draws what has been fetched of a view, and tells whether there was anything. */
export function sketch(canvas: HTMLCanvasElement, slide: Slide, camera: Camera, size: Size): boolean {
  const tiles = tilesFor(slide, camera, size).filter(({ url }) => images.has(url));
  if (!tiles.length) return false;
  const context = freshContext(canvas, size);
  transformCanvas(context, slideToScreen(camera, size));
  const seam = 1 / camera.zoom / devicePixelRatio;
  for (const { url, left, top, downsample } of tiles) {
    const image = images.get(url);
    if (image)
      context.drawImage(image, left, top, image.width * downsample + seam, image.height * downsample + seam);
  }
  return true;
}
