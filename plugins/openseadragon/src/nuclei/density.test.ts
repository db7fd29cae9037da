import { expect, test, vi } from "vitest";
import type { Server } from "../server";
import type { NucleiIndex } from "../types";
import { DensityMap } from "./density";
import type { Renderer } from "./renderer";

test("a finished chunk is lacking until an image that was asked for after it has arrived", async () => {
  const server = { fetch: async () => new Response(new ArrayBuffer(16)) } as unknown as Server;
  const arrived = vi.fn();
  const map = new DensityMap({ tiles: "tiles" } as NucleiIndex, server, arrived);
  map.markDone([0, 0]);
  map.draw({} as Renderer, 0.5, { groups: [], chromogen: null, threshold: 0 }, [], 1);
  map.markDone([1, 0]);
  expect(map.lacking).toHaveLength(2);
  await vi.waitFor(() => expect(arrived).toHaveBeenCalled());
  expect([map.lacking, map.stale]).toEqual([[[1, 0]], true]);
});
