// The part of bench_overlay.py that runs in the page.

const FRAMES = 30;
const FULL_DRAWS = 11;
const nextFrame = () => new Promise(requestAnimationFrame);
const median = (times) => times.toSorted((a, b) => a - b)[times.length >> 1];
let view;

async function openSlide(slide) {
  const element = document.body.appendChild(document.createElement("div"));
  element.style.cssText = "position: fixed; inset: 0; background: white";
  view = new Upright.UprightView(OpenSeadragon({ element, ...Upright.viewerOptions() }), new Upright.Server("/"));
  await view.show(slide);
  return Upright.rendererName();
}

async function loaded(layer) {
  layer?.draw();
  do await nextFrame();
  while (layer?.status.loading || !view.viewer.world.getItemAt(0).getFullyLoaded());
}

/** The mean time between frames while the slide is being dragged to and fro. */
async function frameTime() {
  const { centre, zoom } = view.camera;
  const start = performance.now();
  for (let frame = 0; frame < FRAMES; frame++) {
    view.place({ ...view.camera, centre: [centre[0] + (frame % 2 ? 0 : 3 / zoom), centre[1]] });
    await nextFrame();
  }
  return (performance.now() - start) / FRAMES;
}

/** What overlays for OpenSeadragon usually do: trace every shape on a 2D canvas, here one path a class. */
function plainScriptTime(count, detail) {
  const context = new OffscreenCanvas(...view.size).getContext("2d");
  const places = Float32Array.from({ length: 2 * count }, (_, at) => Math.random() * view.size[at % 2]);
  const ring = Array.from({ length: 16 }, (_, at) => [3 * Math.cos(at / 2.55), 3 * Math.sin(at / 2.55)]);
  const start = performance.now();
  for (let group = 0; group < 4; group++) {
    context.beginPath();
    for (let at = 2 * group; at < 2 * count; at += 8) {
      const [x, y] = [places[at], places[at + 1]];
      if (detail === "dots") {
        context.fillRect(x, y, 2, 2);
      } else {
        context.moveTo(x + ring[15][0], y + ring[15][1]);
        for (const corner of ring) context.lineTo(x + corner[0], y + corner[1]);
      }
    }
    context.stroke();
  }
  return performance.now() - start;
}

async function timeFrames({ zoom, inView, detail }) {
  view.place({ ...view.home, zoom, angle: 37 });
  await loaded();
  const off = await frameTime();
  const layer = new Upright.NucleiLayer(view);
  await loaded(layer);
  if (layer.status.detail !== detail) throw new Error(`The overlay shows ${layer.status.detail}`);
  const on = await frameTime();
  // Without a GPU the layer skips drawing while the view moves, so its script is timed on full draws.
  const scripts = [];
  for (let frame = 0; frame < FULL_DRAWS; frame++) {
    await nextFrame();
    const start = performance.now();
    layer.draw();
    scripts.push(performance.now() - start);
  }
  layer.destroy();
  return { on, off, script: median(scripts), plain: median([1, 2, 3].map(() => plainScriptTime(inView, detail))) };
}

/** Loads the outlines of this many chunks, field by field, and returns the cache's greatest size. */
async function tour(chunks) {
  const layer = new Upright.NucleiLayer(view);
  layer.canvas.hidden = true;
  layer.setStyle({ opacity: 0 });
  let [seen, peak] = [0, 0];
  for (let field = 0; seen < chunks; field++) {
    const centre = [2048 + 4096 * (field % 10), 1280 + 2560 * Math.floor(field / 10)];
    view.place({ centre, zoom: 0.4, angle: 0, mirrored: false });
    await loaded(layer);
    seen += layer.status.chunks;
    peak = Math.max(peak, layer.cachedBytes);
  }
  return peak;
}
