/** The annotations of the open slides: the server's, with unsaved edits laid over them. */

import { computed, signal, untracked } from "@preact/signals";
import { randomId, type Slide } from "upright-openseadragon";
import { KINDS, provisionalLabel } from "../stage/shapes";
import { AnnotationOutbox, contentOf } from "./annotationOutbox";
import { openSlides, slideOf } from "./cases";
import { server } from "./connection";
import { keepDelivering } from "./delivery";
import { complain, notify } from "./notices";
import type { Annotation, Content } from "./types";
import { record } from "./undo";

const saved = signal<Record<string, Annotation[]>>({});
/** Counts this tab's writes, to spot a list that was fetched before one of them. */
let writes = 0;

const pathOf = (slide: string) => `api/slides/${slide}/annotations`;

function upsert(list: Annotation[], id: string, annotation: Annotation | null): Annotation[] {
  if (!annotation) return list.filter((old) => old.id !== id);
  return list.some((old) => old.id === id)
    ? list.map((old) => (old.id === id ? annotation : old))
    : [...list, annotation];
}

async function load(slide: string): Promise<Annotation[]> {
  const before = writes;
  const list = await server.get<Annotation[]>(pathOf(slide));
  if (writes !== before) return load(slide);
  saved.value = { ...saved.value, [slide]: list };
  return list;
}

const outbox = new AnnotationOutbox(
  {
    async deliver({ slide, id, content, revision }) {
      const path = `${pathOf(slide)}/${id}`;
      const answer = content
        ? await server.send<Annotation>("PUT", path, { ...content, revision })
        : await server.send("DELETE", `${path}?revision=${revision}`).then(() => null);
      writes++;
      saved.value = { ...saved.value, [slide]: upsert(saved.value[slide] ?? [], id, answer) };
      return answer?.revision ?? 0;
    },
    current: load,
    newId: randomId,
    tell: complain,
  },
  localStorage,
);

export const unsavedAnnotations = computed(() => outbox.waiting.value.length);

const merged = computed(() => {
  const all = { ...saved.value };
  for (const { slide, id, content, revision } of outbox.waiting.value) {
    const label = content && provisionalLabel(content, slideOf(slide)?.mpp ?? null);
    all[slide] = upsert(all[slide] ?? [], id, content && { ...content, id, revision, label: label ?? "" });
  }
  return all;
});

export const annotationsOf = (slide: string): Annotation[] => merged.value[slide] ?? [];

export const selection = signal<{ slide: string; id: string } | null>(null);
export const selected = computed(() => {
  const { slide = "", id } = selection.value ?? {};
  const annotation = annotationsOf(slide).find((each) => each.id === id);
  return annotation && { slide, annotation };
});

function write(slide: string, id: string, content: Content | null): void {
  const revision = saved.value[slide]?.find((annotation) => annotation.id === id)?.revision ?? 0;
  outbox.add({ slide, id, content: content && contentOf(content), revision });
  void outbox.flush();
}

/** Saves or, given null, deletes. Changes in a row with the same `field` are undone as one. */
export function annotate(slide: string, id: string, content: Content | null, field?: string): void {
  const before = annotationsOf(slide).find((annotation) => annotation.id === id) ?? null;
  const kind = (content ?? before)?.kind;
  if (!kind) return;
  write(slide, id, content);
  record({
    name: `${!content ? "delete" : before ? "change" : "add"} ${KINDS[kind].noun}`,
    key: field && `${id}.${field}`,
    undo: () => write(slide, id, before),
    redo: () => write(slide, id, content),
  });
}

export async function importAnnotations(slide: Slide, file: File): Promise<void> {
  const before = new Set(annotationsOf(slide.id).map(({ id }) => id));
  await server.send("POST", `${pathOf(slide.id)}.geojson`, file);
  const added = (await load(slide.id)).filter(({ id }) => !before.has(id));
  notify(`Annotations imported: ${added.length}.`);
  record({
    name: "import annotations",
    undo: () => added.map(({ id }) => write(slide.id, id, null)),
    redo: () => added.map((annotation) => write(slide.id, annotation.id, annotation)),
  });
}

function loadAll(): void {
  // A failure here is an outage, which has its own banner and ends in a reset.
  for (const { id } of openSlides.value) load(id).catch(() => {});
}

// Labels depend on the pixel size.
computed(() => openSlides.value.map(({ id, mpp }) => `${id}@${mpp}`).join()).subscribe(() =>
  untracked(() => {
    saved.value = Object.fromEntries(Object.entries(saved.value).filter(([slide]) => slideOf(slide)));
    loadAll();
  }),
);

server.channel.listen((event) => {
  if (event.type === "reset") loadAll();
  if (event.type === "annotations" && slideOf(event.slide)) load(event.slide).catch(() => {});
});

keepDelivering(outbox);
