import type { ChannelEvent } from "../channel";
import { Emitter } from "../emitter";
import { type Affine, cellsInView, chain, invert, type Point, type Size, times } from "../geometry";
import { drawsInSoftware } from "../options";
import type { NucleiIndex, Slide } from "../types";
import type { UprightView } from "../view";
import { Chunks } from "./chunks";
import { DensityMap } from "./density";
import { Renderer } from "./renderer";
import { classGroups, DEFAULT_STYLE, type Grouping, type NucleiStyle, STAINING } from "./style";
import { type Nucleus, nucleusAt } from "./tile";

const OUTLINES_UP_TO_UM_PER_PX = 1.25;
const DOTS_UP_TO_UM_PER_PX = 6;
const MOST_DOTTED_CHUNKS = 1500;
const LARGEST_NUCLEUS_UM = 25;
/** Without a GPU, a frame of nuclei takes about this long, so it waits for as long a pause. */
const SOFTWARE_PAUSE_MS = 100;

export interface NucleiStatus {
  index: NucleiIndex | null;
  /** Why there are no nuclei to show. */
  problem: string | null;
  detail: "outlines" | "dots" | "density";
  /** Chunks in view, those of them not computed yet, and whether computed ones are still on their way. */
  chunks: number;
  waiting: number;
  loading: boolean;
}

interface Frame {
  toScreen: Affine;
  movedTo: Affine;
  size: Size;
}

/** Nuclei over a view, computed as they are looked at: outlines at high power, dots at medium, density at low. */
export class NucleiLayer {
  readonly canvas = document.createElement("canvas");
  readonly changed = new Emitter<NucleiStatus>();
  status: NucleiStatus = {
    index: null,
    problem: null,
    detail: "outlines",
    chunks: 0,
    waiting: 0,
    loading: true,
  };
  #style = DEFAULT_STYLE;
  #renderer = new Renderer(this.canvas);
  #slide: Slide | null = null;
  #chunks: Chunks | null = null;
  #indexing: { request: AbortController; finished: Point[] } | null = null;
  #density: DensityMap | null = null;
  #cancelDraw: (() => void) | null = null;
  #drawn: Frame | null = null;
  #stops: (() => void)[];

  constructor(readonly view: UprightView) {
    this.canvas.className = "upright-nuclei";
    this.canvas.style.cssText =
      "position:absolute;inset:0;width:100%;height:100%;pointer-events:none;transform-origin:0 0";
    view.viewer.canvas.append(this.canvas);
    this.canvas.addEventListener("webglcontextlost", (event) => this.#stops.length && event.preventDefault());
    this.canvas.addEventListener("webglcontextrestored", () => {
      this.#forget();
      this.#renderer = new Renderer(this.canvas);
      void this.#loadIndex();
    });
    this.#stops = [
      view.drawn.on(() => this.#followCamera()),
      view.changed.on(() => this.#followSlide()),
      view.server.channel.listen((event) => this.#hear(event)),
    ];
    this.#followSlide();
  }

  /** Needs no request, except that the density map is counted again for another chromogen or threshold. */
  setStyle(change: Partial<NucleiStyle>): void {
    this.#style = { ...this.#style, ...change };
    this.#drawSoon();
  }

  /** The groups that nuclei are coloured by, for a legend. */
  get grouping(): Grouping {
    const index = this.#chunks?.index;
    const threshold = this.#style.threshold ?? index?.default_threshold ?? 0;
    return this.#slide?.nuclear_stain
      ? { groups: STAINING, chromogen: this.#style.chromogen, threshold }
      : { groups: classGroups(index?.model.classes ?? []), chromogen: null, threshold };
  }

  /** What the cached tiles take, in script and on the GPU. */
  get cachedBytes(): number {
    return this.#chunks?.bytes ?? 0;
  }

  nucleusAt(point: Point): Nucleus | null {
    const chunks = this.#chunks;
    if (!chunks || !this.#slide?.mpp || this.status.detail !== "outlines") return null;
    const reach = LARGEST_NUCLEUS_UM / this.#slide.mpp;
    const { chunk_size, columns, rows } = chunks.index;
    const around = { centre: point, zoom: 1, angle: 0, mirrored: false };
    for (const chunk of cellsInView(around, [2 * reach, 2 * reach], chunk_size, [columns, rows])) {
      const tile = chunks.get("outlines", chunk)?.tile;
      const nucleus = tile && nucleusAt(tile, point, reach);
      if (nucleus) return nucleus;
    }
    return null;
  }

  /** Draws now. The canvas can be copied until the current task ends. */
  draw(): void {
    this.#cancelDraw?.();
    const { camera, size, toScreen, server } = this.view;
    const [chunks, slide, renderer] = [this.#chunks, this.#slide, this.#renderer];
    renderer.begin(toScreen, size);
    this.#drawn = { toScreen, movedTo: toScreen, size };
    this.canvas.style.transform = "";
    if (!chunks || !slide?.mpp) return;

    const { chunk_size, columns, rows } = chunks.index;
    const umPerPx = slide.mpp / camera.zoom;
    const close = umPerPx <= OUTLINES_UP_TO_UM_PER_PX;
    const field = cellsInView(camera, size, chunk_size, [columns, rows]);
    // From afar, bare glass is not hatched.
    const inView = field.filter((chunk) => close || chunks.hasTissue(chunk) || chunks.isDone(chunk));
    const dotted = umPerPx <= DOTS_UP_TO_UM_PER_PX && inView.length <= MOST_DOTTED_CHUNKS;
    const detail = close ? "outlines" : dotted ? "dots" : "density";
    const waiting = inView.filter((chunk) => !chunks.isDone(chunk));

    chunks.need(close ? "outlines" : "centres", detail === "density" ? [] : inView);
    const unseen = detail === "density" ? (this.#density?.lacking ?? []) : chunks.overdue();
    const missing = [...waiting, ...unseen];
    if (missing.length) {
      renderer.setGrid("hatch", chunks.mask(missing), [columns, rows], times([columns, rows], chunk_size));
      renderer.drawHatching();
    }
    const { hidden, opacity } = this.#style;
    if (detail === "density") this.#density?.draw(renderer, slide.mpp, this.grouping, hidden, opacity);
    else this.#drawNuclei(chunks, inView, close, umPerPx);

    // Where single nuclei show, the whole field is computed, since it may hold tissue that is in no section.
    const wanted = detail === "density" ? waiting : field.filter((chunk) => !chunks.isDone(chunk));
    const tissueFirst = wanted.toSorted((a, b) => Number(chunks.hasTissue(b)) - Number(chunks.hasTissue(a)));
    server.channel.wish(this, { nuclei: { slide: slide.id, chunks: tissueFirst } });
    const loading = chunks.loading || (detail === "density" && !!this.#density?.loading);
    this.#report({ detail, chunks: inView.length, waiting: waiting.length, loading });
  }

  destroy(): void {
    for (const stop of this.#stops.splice(0)) stop();
    this.#forget();
    this.#cancelDraw?.();
    this.#renderer.destroy();
    this.canvas.remove();
  }

  #drawNuclei(chunks: Chunks, inView: Point[], close: boolean, umPerPx: number): void {
    const outlines = close ? inView.flatMap((chunk) => chunks.get("outlines", chunk)?.sprite ?? []) : [];
    // Dots stand in for outlines that are still on their way.
    const dotted = close ? inView.filter((chunk) => !chunks.get("outlines", chunk)) : inView;
    const dots = dotted.flatMap((chunk) => chunks.get("centres", chunk)?.sprite ?? []);
    const radius = Math.max(1, Math.min(3, 3.6 / umPerPx));
    const width = Math.max(1.1, Math.min(2, 0.75 / umPerPx));
    if (dots.length) this.#renderer.drawDots(dots, this.grouping, this.#style, radius);
    if (outlines.length) this.#renderer.drawOutlines(outlines, this.grouping, this.#style, width);
  }

  #followCamera(): void {
    const { toScreen, size } = this.view;
    const drawn = this.#drawn;
    if (!drawn || String(size) !== String(drawn.size)) {
      this.draw();
    } else if (String(toScreen) !== String(drawn.movedTo)) {
      if (drawsInSoftware()) this.#carryAlong(drawn, toScreen);
      else this.draw();
    }
  }

  /** Moves the last frame with the tissue, and draws anew once the view rests. */
  #carryAlong(drawn: Frame, toScreen: Affine): void {
    const [a, b, c, d, e, f] = chain(invert(drawn.toScreen), toScreen);
    drawn.movedTo = toScreen;
    this.canvas.style.transform = `matrix(${[a, d, b, e, c, f].join()})`;
    this.#cancelDraw?.();
    this.#drawSoon();
    this.#report({ loading: true });
  }

  #drawSoon(): void {
    if (this.#cancelDraw || !this.#stops.length) return;
    // Asking for a frame, also after a pause, keeps drawing from outrunning the screen.
    const ask = () => requestAnimationFrame(() => this.draw());
    let frame = drawsInSoftware() ? 0 : ask();
    const timer = frame
      ? 0
      : window.setTimeout(() => {
          frame = ask();
        }, SOFTWARE_PAUSE_MS);
    this.#cancelDraw = () => {
      clearTimeout(timer);
      cancelAnimationFrame(frame);
      this.#cancelDraw = null;
    };
  }

  #report(change: Partial<NucleiStatus>): void {
    if (Object.entries(change).every(([key, value]) => this.status[key as keyof NucleiStatus] === value))
      return;
    this.status = { ...this.status, ...change };
    this.changed.emit(this.status);
  }

  #followSlide(): void {
    const [old, slide] = [this.#slide, this.view.shown?.slide ?? null];
    this.#slide = slide;
    if (slide?.id !== old?.id || slide?.mpp !== old?.mpp) {
      this.#forget();
      // At once, so that one slide's nuclei never lie on another's tissue.
      this.draw();
      void this.#loadIndex();
    } else if (slide !== old) {
      this.#chunks?.setTissue(slide?.sections ?? []);
    }
    this.#drawSoon();
  }

  #forget(): void {
    this.#indexing?.request.abort();
    this.#chunks?.close();
    this.#indexing = this.#chunks = this.#density = null;
    this.view.server.channel.wish(this, {});
    this.#report({ index: null, problem: null, chunks: 0, waiting: 0, loading: true });
  }

  #hear(event: ChannelEvent): void {
    if (event.type === "reset" || event.type === "models") void this.#loadIndex();
    if (event.type !== "nuclei" || event.slide !== this.#slide?.id) return;
    if (this.#indexing) this.#indexing.finished.push(event.chunk);
    else if (event.key === this.#chunks?.index.key) this.#chunks.markDone(event.chunk);
    else void this.#loadIndex();
    this.#density?.markDone(event.chunk);
    this.#drawSoon();
  }

  async #loadIndex(): Promise<void> {
    if (!this.#slide) return;
    this.#indexing?.request.abort();
    const indexing = { request: new AbortController(), finished: [] };
    this.#indexing = indexing;
    const { server } = this.view;
    const answer = await server
      .get<NucleiIndex>(`api/slides/${this.#slide.id}/nuclei`, indexing.request.signal)
      .catch((error: Error) => error);
    if (this.#indexing !== indexing) return;
    this.#indexing = null;
    // Another model's nuclei are never left on screen beside this one's.
    if (answer instanceof Error || answer.key !== this.#chunks?.index.key) this.#forget();
    if (answer instanceof Error) {
      this.#report({ problem: answer.message, loading: false });
    } else {
      this.#chunks ??= new Chunks(answer, server, this.#renderer, () => this.#drawSoon());
      this.#chunks.setDone([...answer.done, ...indexing.finished]);
      this.#chunks.setTissue(this.#slide.sections);
      this.#density ??= new DensityMap(answer, server, () => this.#drawSoon());
      this.#density.stale = true;
      this.#report({ index: answer });
    }
    this.#drawSoon();
  }
}
