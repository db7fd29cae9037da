import { effect, signal, untracked } from "@preact/signals";
import OpenSeadragon from "openseadragon";
import {
  type Link,
  NucleiLayer,
  type NucleiStatus,
  type Shown,
  UprightView,
  viewerOptions,
} from "upright-openseadragon";
import type { Camera } from "upright-openseadragon/geometry";
import { server } from "../state/connection";
import { complain } from "../state/notices";
import { styleFor } from "../state/nucleiStyle";
import { type PaneSpec, specOf } from "../state/route";
import { sketch } from "./sketch";

function layerCanvas(className: string): HTMLCanvasElement {
  return Object.assign(document.createElement("canvas"), { className: `layer ${className}`, hidden: true });
}

// OpenSeadragon adds an inline style, which the content security policy refuses, unless it finds this inert one.
document.head
  .appendChild(document.createElementNS(null, "style"))
  .setAttribute("data-openseadragon-mobile-css", "");

let panesMade = 0;

/** One viewer with its layers, and its state as signals. It outlives the slides that it shows. */
export class Pane {
  readonly key = panesMade++;
  readonly element = Object.assign(document.createElement("div"), { className: "viewer" });
  readonly view: UprightView;
  readonly marks = layerCanvas("marks");

  readonly shown = signal<Shown | null>(null);
  readonly camera = signal<Camera>({ centre: [0, 0], zoom: 1, angle: 0, mirrored: false });
  readonly loaded = signal(false);
  readonly trouble = signal<string | null>(null);
  readonly nucleiShown = signal(false);
  readonly nuclei = signal<{ layer: NucleiLayer; status: NucleiStatus } | null>(null);
  readonly unlocked = signal(false);
  readonly link = signal<Link["kind"] | "unlinked">("unlinked");
  /** The whole section is shown, and stays so when the pane changes size. */
  fitted = true;
  /** Placed before its slide's matches were known. */
  provisional = false;

  #cover = layerCanvas("cover");
  #covering = false;
  #resizes = new ResizeObserver(() => {
    this.view.resize();
    if (this.fitted) this.view.place(this.view.home);
  });
  #stops: (() => void)[] = [];

  constructor() {
    const viewer = OpenSeadragon({ element: this.element, ...viewerOptions(), tabIndex: -1 });
    this.view = new UprightView(viewer, server);
    viewer.canvas.append(this.#cover, this.marks);
    this.#resizes.observe(this.element);
    viewer.addHandler("fully-loaded-change", () => viewer.forceRedraw());
    viewer.addHandler("tile-load-failed", () => {
      this.trouble.value = "Part of this slide did not load.";
    });
    this.view.changed.on(() => {
      this.shown.value = this.view.shown;
    });
    this.view.moved.on(() => this.#moved());
    this.view.drawn.on(() => {
      this.loaded.value = viewer.world.getItemAt(0)?.getFullyLoaded() ?? false;
      if (this.loaded.peek()) this.#uncover();
    });
    this.view.steered.on(() => this.#uncover());
    this.#stops.push(
      effect(() => (this.nucleiShown.value ? untracked(() => this.#showNuclei()) : undefined)),
      server.channel.listen(({ type }) => type === "reset" && this.trouble.peek() && this.reload()),
    );
  }

  show({ slide, section }: Shown, at: PaneSpec["at"]): void {
    this.#covering = true;
    this.fitted = !at;
    this.loaded.value = false;
    // Opening the slide anew gives tiles that failed another try.
    if (this.trouble.peek()) this.view.viewer.world.removeAll();
    this.#watch(this.view.show(slide, section));
    if (at) this.view.place({ ...this.view.home, ...at });
  }

  reload(): void {
    this.#watch(this.view.reload());
  }

  /** What the address says of this pane. */
  get spec(): PaneSpec | null {
    if (!this.view.shown) return null;
    const { section } = this.view.shown;
    const { centre, zoom, angle } = this.view.target;
    return {
      ...specOf(this.view.shown),
      nuclei: this.nucleiShown.value,
      unlocked: this.unlocked.value,
      at: this.fitted ? undefined : { centre, zoom, ...(section ? {} : { angle }) },
    };
  }

  /** Undoes something when the pane closes. */
  own(stop: () => void): void {
    this.#stops.push(stop);
  }

  destroy(): void {
    for (const stop of this.#stops) stop();
    this.#resizes.disconnect();
    this.view.destroy();
  }

  #watch(opening: Promise<void>): void {
    this.trouble.value = null;
    opening.catch((error: Error) => {
      this.trouble.value = error.message;
    });
  }

  #moved(): void {
    const { camera, size, shown, toScreen } = this.view;
    this.camera.value = camera;
    this.element.dataset.slideToScreen = toScreen.join();
    if (this.#covering && shown) this.#cover.hidden = !sketch(this.#cover, shown.slide, camera, size);
  }

  #uncover(): void {
    this.#covering = false;
    this.#cover.hidden = true;
  }

  #showNuclei(): (() => void) | undefined {
    try {
      const layer = new NucleiLayer(this.view);
      this.marks.before(layer.canvas);
      const publish = (status: NucleiStatus) => {
        this.nuclei.value = { layer, status };
      };
      publish(layer.status);
      const stop = layer.changed.on(publish);
      const restyle = effect(() => layer.setStyle(styleFor(this.shown.value?.slide.id ?? "")));
      return () => {
        stop();
        restyle();
        layer.destroy();
        this.nuclei.value = null;
      };
    } catch (error) {
      complain(error);
      this.nucleiShown.value = false;
      return undefined;
    }
  }
}
