import type { Size } from "upright-openseadragon/geometry";
import { columnsFor } from "../state/route";
import { slideName } from "../state/tray";
import { freshContext } from "./canvas";
import { FONT, tag } from "./drawing";
import { drawAnnotations } from "./marks";
import type { Pane } from "./pane";
import { regionsIn } from "./regions";
import { magnification, powerText, scaleBar } from "./scale";
import { mix } from "./stage";

const GAP_PX = 6;
const LABEL_INK = "#16191ee6";

export function drawScaleBar(
  context: CanvasRenderingContext2D,
  zoom: number,
  mpp: number | null,
  size: Size,
): void {
  const { px, text } = scaleBar(zoom, mpp, Math.min(160, size[0] / 3));
  context.fillStyle = "#ffffffe6";
  context.beginPath();
  context.roundRect(10, size[1] - 44, px + 20, 34, 5);
  context.fill();
  Object.assign(context, { fillStyle: "#16191e", font: FONT, textAlign: "center", textBaseline: "middle" });
  context.fillRect(20, size[1] - 20, px, 3);
  context.fillText(text, 20 + px / 2, size[1] - 31);
}

function picture(pane: Pane, { named, annotated }: Choices): HTMLCanvasElement {
  const canvas = document.createElement("canvas");
  const { size, camera, shown, viewer } = pane.view;
  const context = freshContext(canvas, size);
  if (!shown) return canvas;
  const { slide } = shown;
  context.fillStyle = "#ffffff";
  context.fillRect(0, 0, ...size);
  context.drawImage(viewer.drawer.canvas as HTMLCanvasElement, 0, 0, ...size);
  const nuclei = pane.nuclei.value;
  if (nuclei?.status.index) {
    nuclei.layer.draw();
    context.drawImage(nuclei.layer.canvas, 0, 0, ...size);
    tag(context, `Nuclei: ${nuclei.status.index.model.name}`, [10, 47], LABEL_INK);
  }
  if (annotated) drawAnnotations(context, pane, regionsIn(pane));
  const words = [
    named && slide.case,
    slideName(slide),
    slide.mpp && powerText(magnification(camera.zoom, slide.mpp)),
    camera.mirrored && "mirrored",
    slide.synthetic && "synthetic",
  ];
  tag(context, words.filter(Boolean).join(" · "), [10, 21], LABEL_INK);
  drawScaleBar(context, camera.zoom, slide.mpp, size);
  return canvas;
}

interface Choices {
  named: boolean;
  annotated: boolean;
}

/** Paints the panes as they are on screen, each with its stain and a scale bar. */
export function snapshot(canvas: HTMLCanvasElement, chosen: Pane[], choices: Choices): void {
  const pictures = chosen.map((pane) => picture(pane, choices));
  const columns = columnsFor(pictures.length, mix.value);
  const width = Math.max(...pictures.map((each) => each.width)) + GAP_PX;
  const height = Math.max(...pictures.map((each) => each.height)) + GAP_PX;
  canvas.width = columns * width - GAP_PX;
  canvas.height = Math.ceil(pictures.length / columns) * height - GAP_PX;
  const context = canvas.getContext("2d") as CanvasRenderingContext2D;
  context.fillStyle = "#ffffff";
  context.fillRect(0, 0, canvas.width, canvas.height);
  for (const [index, each] of pictures.entries()) {
    context.drawImage(each, (index % columns) * width, Math.floor(index / columns) * height);
  }
}
