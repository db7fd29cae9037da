import { pause } from "../channel";
import { type Point, times } from "../geometry";
import type { Server } from "../server";
import type { NucleiIndex } from "../types";
import type { Renderer } from "./renderer";
import { densityPixels, type Grouping } from "./style";
import { type Density, decodeDensity } from "./tile";

const REFRESH_MS = 700;

/** A slide's nuclei at low power: one small image, fetched again at a steady pace while chunks are finished. */
export class DensityMap {
  stale = true;
  loading = false;
  /** Chunks finished since the image was fetched, which would meanwhile pass for empty. */
  lacking: Point[] = [];
  #counts: Density | null = null;
  #painted = "";
  #query = "";

  constructor(
    private index: NucleiIndex,
    private server: Server,
    private onChange: () => void,
  ) {}

  markDone(chunk: Point): void {
    this.stale = true;
    this.lacking.push(chunk);
  }

  draw(
    renderer: Renderer,
    mpp: number,
    grouping: Grouping,
    hidden: readonly string[],
    opacity: number,
  ): void {
    const { groups, chromogen, threshold } = grouping;
    const query = chromogen ? `?chromogen=${chromogen}&threshold=${threshold}` : "";
    this.stale ||= query !== this.#query;
    this.#query = query;
    if (this.stale && !this.loading) void this.#load();
    // When the stain is corrected, counts by class must not pass for negative and positive.
    if (this.#counts?.classes !== groups.length) return;
    const shown = groups.map(({ name }) => !hidden.includes(name));
    if (this.#painted !== String(shown)) {
      const cellPx = this.index.chunk_size / this.#counts.cellsPerChunk;
      const pixels = densityPixels(this.#counts, shown, ((cellPx * mpp) / 1000) ** 2);
      const size = [this.#counts.width, this.#counts.height] as const;
      renderer.setGrid("density", pixels, size, times(size, cellPx));
      this.#painted = String(shown);
    }
    renderer.drawDensity(opacity);
  }

  async #load(): Promise<void> {
    this.stale = false;
    this.loading = true;
    const covered = this.lacking.length;
    try {
      const response = await this.server.fetch(`${this.index.tiles}/density${this.#query}`, {
        cache: "no-store",
      });
      this.#counts = decodeDensity(await response.arrayBuffer());
      this.#painted = "";
      this.lacking = this.lacking.slice(covered);
      this.onChange();
    } catch {
      this.stale = true;
    }
    await pause(REFRESH_MS);
    this.loading = false;
    this.onChange();
  }
}
