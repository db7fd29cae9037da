import { fitCanvas } from "upright-openseadragon";
import type { Size } from "upright-openseadragon/geometry";

/** Sizes a canvas for the screen, clears it, and returns a context that draws in CSS pixels. */
export function freshContext(canvas: HTMLCanvasElement, size: Size): CanvasRenderingContext2D {
  fitCanvas(canvas, size);
  const context = canvas.getContext("2d") as CanvasRenderingContext2D;
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  context.clearRect(0, 0, size[0] + 1, size[1] + 1);
  return context;
}
