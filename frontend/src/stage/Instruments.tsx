/** What lies over a pane and follows its camera. */

import { useEffect, useMemo, useRef } from "preact/hooks";
import { groupOf, outlineOf, poseOf, type Shown, type Slide } from "upright-openseadragon";
import { apply, fieldOf, framing, invert, type Size, slideToScreen } from "upright-openseadragon/geometry";
import { dialog } from "../state/chrome";
import { groupName, nucleiStyle } from "../state/nucleiStyle";
import { overlaid } from "../state/route";
import type { Pane } from "./pane";
import { scaleBar } from "./scale";
import { fetchAhead, sketch } from "./sketch";
import { hover, lock, mix } from "./stage";
import { tool } from "./tools";

const OVERVIEW_SIZE: Size = [168, 116];
const OVERVIEW_FROM_ZOOM = 1.6;
const SMALLEST_CURSOR_PX = 7;

export function ScaleBar({ pane, slide }: { pane: Pane; slide: Slide }) {
  const { px, text } = scaleBar(pane.camera.value.zoom, slide.mpp, 140);
  return (
    <div class="scale-bar">
      {slide.mpp === null && (
        <button
          type="button"
          title="Enter the pixel size"
          onClick={() => (dialog.value = { name: "slide", slide })}
        >
          uncalibrated
        </button>
      )}
      {text}
      <i style={{ width: `${px}px` }} />
    </div>
  );
}

export function Overview({ pane, shown }: { pane: Pane; shown: Shown }) {
  const canvas = useRef<HTMLCanvasElement>(null);
  const whole = useMemo(() => framing(outlineOf(shown), poseOf(shown), OVERVIEW_SIZE), [shown]);
  const home = useMemo(() => pane.view.home, [shown, ...pane.view.size]);
  const camera = pane.camera.value;
  const wanted = camera.zoom > OVERVIEW_FROM_ZOOM * home.zoom;
  useEffect(() => {
    const stop = new AbortController();
    const paint = () => {
      if (canvas.current && !stop.signal.aborted)
        canvas.current.hidden = !sketch(canvas.current, shown.slide, whole, OVERVIEW_SIZE);
    };
    paint();
    if (wanted) void fetchAhead(shown.slide, whole, OVERVIEW_SIZE, stop.signal).then(paint);
    return () => stop.abort();
  }, [whole, wanted]);
  if (!wanted) return null;

  const toMap = slideToScreen(whole, OVERVIEW_SIZE);
  const field = fieldOf(camera, pane.view.size).map((corner) => apply(toMap, corner));
  const steer = (event: PointerEvent) => {
    const map = event.currentTarget as HTMLElement;
    if (event.type === "pointerdown") map.setPointerCapture(event.pointerId);
    if (!map.hasPointerCapture(event.pointerId)) return;
    const { left, top } = map.getBoundingClientRect();
    pane.view.moveTo(
      { centre: apply(invert(toMap), [event.clientX - left, event.clientY - top]) },
      { immediately: true },
    );
  };
  const [width, height] = OVERVIEW_SIZE;
  return (
    <div
      class="overview"
      style={{ width: `${width}px`, height: `${height}px` }}
      onPointerDown={steer}
      onPointerMove={steer}
    >
      <canvas ref={canvas} />
      <svg role="img" aria-label="Where the field lies in the section">
        <polygon points={field.join(" ")} />
      </svg>
    </div>
  );
}

/** In the pane under the pointer, the name of the nucleus there; in the others, a ring around the same spot. */
export function Cursor({ pane }: { pane: Pane }) {
  const over = hover.value;
  if (!over) return null;
  const { zoom } = pane.camera.value;
  const point = over.pane.view.pointAt(over.pointer);
  if (over.pane === pane) {
    const layer = pane.nuclei.value?.layer;
    const nucleus = !tool.value && layer?.nucleusAt(point);
    const group = layer && nucleus && groupOf(nucleus, layer.grouping);
    const [x, y] = apply(pane.view.toScreen, point);
    return group && !nucleiStyle.value.hidden.includes(group.name) ? (
      <div class="nucleus-name" role="tooltip" style={{ translate: `${x}px ${y}px` }}>
        <i class="swatch" style={{ background: group.colour }} />
        {groupName(group.name)}
      </div>
    ) : null;
  }
  const there = !overlaid(mix.value) && lock.map(over.pane.view, pane.view, point);
  if (!there) return null;
  const radius = Math.max(
    SMALLEST_CURSOR_PX,
    Math.min(there.errorPx * zoom, 0.45 * Math.min(...pane.view.size)),
  );
  const [x, y] = apply(pane.view.toScreen, there.point);
  return (
    <div
      class="linked-cursor"
      style={{ translate: `${x - radius}px ${y - radius}px`, width: `${2 * radius}px` }}
    />
  );
}
