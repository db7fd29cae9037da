import type { Size } from "./geometry";

/** Gives a canvas one pixel for each of the screen's. Setting a size that it has would allocate it anew. */
export function fitCanvas(canvas: HTMLCanvasElement, size: Size): void {
  const [width, height] = [Math.round(size[0] * devicePixelRatio), Math.round(size[1] * devicePixelRatio)];
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
}
