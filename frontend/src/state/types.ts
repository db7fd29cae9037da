/** What the server sends, beyond the OpenSeadragon package's types. */

import type { Point, SectionId, Slide } from "upright-openseadragon";

type UnreadableSlide = Pick<Slide, "name" | "stain" | "part" | "block" | "level"> & {
  id: null;
  error: string;
};
export type CaseSlide = Slide | UnreadableSlide;

export interface CaseListing {
  id: string;
  name: string;
  synthetic: boolean;
  slide_count: number;
  stains: string[];
}

export interface Case {
  id: string;
  name: string;
  synthetic: boolean;
  previous: string | null;
  next: string | null;
  slides: CaseSlide[];
  rows: { cells: SectionId[] }[];
}

export type Kind =
  "ruler" | "margin" | "arrow" | "area" | "outline" | "region" | "note" | "breslow" | "mitoses";

export interface Content {
  kind: Kind;
  points: readonly Point[];
  text: string;
  at_least: boolean;
  marks: readonly Point[];
}

export interface Annotation extends Content {
  id: string;
  revision: number;
  label: string;
}

export interface Counts {
  total: number;
  by_class: Record<string, number>;
  area_mm2: number;
  computed_area_mm2: number;
  complete: boolean;
  per_mm2: number | null;
  positive: number | null;
}

export interface Summary {
  breslow: { part: string | null; slide: string; annotation: Annotation }[];
  measurements: { slide: string; annotation: Annotation }[];
}

export interface Model {
  name: string;
  kind: "orientation" | "nuclei";
  installed: boolean;
  built_in: boolean;
  default: boolean;
  source: string;
  size_bytes: number | null;
  licence: string;
  timing: string | null;
  passed: boolean | null;
  self_test: string | null;
}

export interface ChangedMeasurement {
  id: string;
  kind: Kind;
  label_before: string;
  label_after: string;
}
