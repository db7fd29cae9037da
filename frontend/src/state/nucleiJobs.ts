/** Computing all the nuclei in an outline, once however often it is asked for. */

import { signal } from "@preact/signals";
import type { Job } from "upright-openseadragon";
import type { Geometry } from "upright-openseadragon/geometry";
import { jobs, server, track } from "./connection";
import { complain } from "./notices";

/** The job of each outline; null until the server has named it. */
const started = signal<Record<string, string | null>>({});

const keyOf = (slide: string, geometry: Geometry): string => JSON.stringify([slide, geometry]);

export function isComputing(slide: string, geometry: Geometry): boolean {
  const job = started.value[keyOf(slide, geometry)];
  return job === null || jobs.value.some(({ id }) => id === job);
}

export async function computeNuclei(slide: string, geometry: Geometry): Promise<void> {
  if (isComputing(slide, geometry)) return;
  const key = keyOf(slide, geometry);
  started.value = { ...started.value, [key]: null };
  const job = await server.send<Job>("POST", `api/slides/${slide}/nuclei/jobs`, { geometry }).catch(complain);
  if (job) track(job);
  started.value = { ...started.value, [key]: job ? job.id : "" };
}
