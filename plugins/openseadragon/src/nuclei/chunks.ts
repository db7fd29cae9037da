import { outerRings, type Point, pathOf } from "../geometry";
import type { Server } from "../server";
import type { NucleiIndex, Section } from "../types";
import { dotMesh, outlineMesh } from "./mesh";
import type { Renderer, Sprite } from "./renderer";
import { decodeTile, type Tile } from "./tile";

const BUDGET_BYTES = 48 * 2 ** 20;
/** What an empty tile costs in objects and handles. */
const ENTRY_BYTES = 2048;
/** Leaves most of the browser's six connections to the slide's own tiles. */
const PARALLEL_REQUESTS = 3;
const OVERDUE_MS = 400;

type TileKind = "outlines" | "centres";

interface Loaded {
  tile: Tile;
  sprite: Sprite;
  bytes: number;
  lastFrame: number;
}

/** One slide's chunks under one model: which are computed, and a bounded cache of their tiles. */
export class Chunks {
  bytes = 0;
  #done: Uint8Array;
  #tissue: Uint8Array;
  #loaded = { outlines: new Map<number, Loaded>(), centres: new Map<number, Loaded>() };
  #loading = new Set<string>();
  #queue: { kind: TileKind; chunk: Point }[] = [];
  #frame = 0;
  #missing: Point[] = [];
  #completeAt = performance.now();
  #closed = new AbortController();

  constructor(
    readonly index: NucleiIndex,
    private server: Server,
    private renderer: Renderer,
    private onChange: () => void,
  ) {
    this.#done = new Uint8Array(index.columns * index.rows);
    this.#tissue = new Uint8Array(this.#done.length);
    this.setDone(index.done);
  }

  setDone(chunks: Point[]): void {
    this.#done.fill(0);
    for (const chunk of chunks) this.markDone(chunk);
  }

  markDone(chunk: Point): void {
    this.#done[this.#at(chunk)] = 1;
  }

  isDone(chunk: Point): boolean {
    return this.#done[this.#at(chunk)] === 1;
  }

  hasTissue(chunk: Point): boolean {
    return this.#tissue[this.#at(chunk)] === 1;
  }

  /** While a slide has no sections, all of it may be tissue. */
  setTissue(sections: Section[]): void {
    const { columns, rows, chunk_size } = this.index;
    const context = new OffscreenCanvas(columns, rows).getContext("2d", { willReadFrequently: true });
    this.#tissue.fill(1);
    if (!context || !sections.length) return;
    context.scale(1 / chunk_size, 1 / chunk_size);
    context.lineWidth = chunk_size / 4;
    for (const ring of sections.flatMap(({ geometry }) => outerRings(geometry))) {
      context.fill(pathOf(ring));
      context.stroke(pathOf(ring));
    }
    const { data } = context.getImageData(0, 0, columns, rows);
    this.#tissue = this.#tissue.map((_, at) => (data[4 * at + 3] ? 1 : 0));
  }

  /** A byte for each chunk: 255 for these, else 0. */
  mask(chunks: Point[]): Uint8Array {
    const mask = new Uint8Array(this.#done.length);
    for (const chunk of chunks) mask[this.#at(chunk)] = 255;
    return mask;
  }

  get(kind: TileKind, chunk: Point): Loaded | undefined {
    return this.#loaded[kind].get(this.#at(chunk));
  }

  /** True while tiles that are computed and in view have yet to arrive. */
  get loading(): boolean {
    return this.#queue.length + this.#loading.size > 0;
  }

  /** Computed chunks whose tiles are slow to arrive, and which would meanwhile pass for empty. */
  overdue(): Point[] {
    return performance.now() - this.#completeAt > OVERDUE_MS ? this.#missing : [];
  }

  /** Fetches the tiles of the chunks in view, in the order given, in place of any still waiting. */
  need(kind: TileKind, chunks: Point[]): void {
    this.#frame++;
    this.#queue = [];
    for (const chunk of chunks) {
      const loaded = this.get(kind, chunk);
      if (loaded) loaded.lastFrame = this.#frame;
      else if (this.isDone(chunk)) this.#queue.push({ kind, chunk });
    }
    if (!this.#missing.length) this.#completeAt = performance.now();
    this.#missing = this.#queue.map(({ chunk }) => chunk).filter((chunk) => !this.get("centres", chunk));
    this.#queue.reverse();
    this.#fetchMore();
  }

  close(): void {
    this.#closed.abort();
    this.#queue = [];
    for (const tiles of Object.values(this.#loaded)) {
      for (const { sprite } of tiles.values()) this.renderer.release(sprite);
    }
  }

  #at(chunk: Point): number {
    return chunk[1] * this.index.columns + chunk[0];
  }

  #fetchMore(): void {
    while (this.#loading.size < PARALLEL_REQUESTS) {
      const next = this.#queue.pop();
      if (!next) return;
      const path = `${this.index.tiles}/${next.chunk.join("_")}.${next.kind}`;
      if (this.#loading.has(path) || this.get(next.kind, next.chunk)) continue;
      this.#loading.add(path);
      void this.#load(path, next.kind, next.chunk).then(() => {
        this.#loading.delete(path);
        this.#fetchMore();
        this.onChange();
      });
    }
  }

  async #load(path: string, kind: TileKind, chunk: Point): Promise<void> {
    const { signal } = this.#closed;
    try {
      const buffer = await (await this.server.fetch(path, { signal })).arrayBuffer();
      if (signal.aborted) return;
      const tile = decodeTile(buffer);
      const mesh = kind === "outlines" ? outlineMesh(tile) : dotMesh(tile);
      const bytes = ENTRY_BYTES + buffer.byteLength + mesh.vertices.byteLength + mesh.fans.byteLength;
      const sprite = this.renderer.upload(mesh, tile.origin, tile.unit);
      this.#loaded[kind].set(this.#at(chunk), { tile, sprite, bytes, lastFrame: this.#frame });
      this.bytes += bytes;
      if (this.bytes > BUDGET_BYTES) this.#evict();
    } catch {
      // The cache was cleared or the server is away. Hatching the chunk keeps it from passing for empty.
      this.#done[this.#at(chunk)] = 0;
    }
  }

  /** Drops what was seen longest ago, but nothing that is on screen. */
  #evict(): void {
    const entries = Object.values(this.#loaded).flatMap((tiles) =>
      [...tiles].map(([at, loaded]) => ({ tiles, at, loaded })),
    );
    for (const { tiles, at, loaded } of entries.sort((a, b) => a.loaded.lastFrame - b.loaded.lastFrame)) {
      if (this.bytes < 0.75 * BUDGET_BYTES || loaded.lastFrame === this.#frame) return;
      tiles.delete(at);
      this.renderer.release(loaded.sprite);
      this.bytes -= loaded.bytes;
    }
  }
}
