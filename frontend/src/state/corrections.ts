/** Changes to a slide's sections, angles, matches and details. */

import { computed } from "@preact/signals";
import { randomId, type Slide } from "upright-openseadragon";
import { refreshCases, slideOf } from "./cases";
import { server } from "./connection";
import { CorrectionOutbox } from "./correctionOutbox";
import { keepDelivering } from "./delivery";
import { complain } from "./notices";
import type { ChangedMeasurement } from "./types";
import { record } from "./undo";

type Corrected = Slide & { changed_measurements?: ChangedMeasurement[] };

/** Revisions that this tab's own corrections made, for slides whose case has since been closed. */
const revisions = new Map<string, number>();

const outbox = new CorrectionOutbox<Corrected>(
  {
    async deliver({ slide, method, path, body, revision }) {
      const answer = await server.send<Corrected>(method, `api/slides/${slide}${path}`, {
        ...body,
        revision,
      });
      revisions.set(slide, answer.revision);
      return answer;
    },
    refresh: refreshCases,
    newId: randomId,
    tell: complain,
  },
  localStorage,
);

export const unsavedCorrections = computed(() => outbox.waiting.value.length);

function send(name: string, slide: Slide, method: string, path: string, body: object) {
  const revision = slideOf(slide.id)?.revision ?? Math.max(slide.revision, revisions.get(slide.id) ?? 0);
  const answer = outbox.add({ name, slide: slide.id, method, path, body, revision });
  void outbox.flush();
  return answer;
}

export const undoCorrection = (slide: Slide): void =>
  void send("undo", slide, "POST", "/undo", {}).catch(complain);
export const redoCorrection = (slide: Slide): void =>
  void send("redo", slide, "POST", "/redo", {}).catch(complain);

/** `name` is what Undo calls it. */
export async function correct(name: string, slide: Slide, method: string, path: string, body: object) {
  if (await send(name, slide, method, path, body))
    record({ name, undo: () => undoCorrection(slide), redo: () => redoCorrection(slide) });
}

/** These are no steps to undo: emptying a field restores it. */
export const correctDetails = (slide: Slide, body: object): Promise<Corrected | null> =>
  send("slide details", slide, "PATCH", "", body);

export const correctSection = (name: string, slide: Slide, section: number, body: object): Promise<unknown> =>
  correct(name, slide, "PATCH", `/sections/${section}`, body).catch(complain);

keepDelivering(outbox);
