/** Only the latest edit of an annotation waits, and a clash with another tab keeps both versions. */

import { Outbox, type Refusal } from "./outbox";
import type { Annotation, Content } from "./types";

const STORAGE_PREFIX = "upright.1.unsaved.";

interface Edit {
  slide: string;
  id: string;
  /** Null deletes. */
  content: Content | null;
  /** The revision that the edit was made to; 0 for a new annotation. */
  revision: number;
}

export interface AnnotationPost {
  /** Resolves to the new revision (0 once deleted), or rejects with an error that has the HTTP `status`. */
  deliver(edit: Edit): Promise<number>;
  /** Fetches what the server holds now. */
  current(slide: string): Promise<Annotation[]>;
  newId(): string;
  tell(problem: string): void;
}

export const contentOf = ({ kind, points, text, at_least, marks }: Content): Content => ({
  kind,
  points,
  text,
  at_least,
  marks,
});

export class AnnotationOutbox extends Outbox<Edit> {
  constructor(
    private post: AnnotationPost,
    storage: Storage,
  ) {
    super(storage, STORAGE_PREFIX);
  }

  add(edit: Edit): void {
    this.keep({ ...edit, revision: this.find(edit)?.revision ?? edit.revision });
  }

  protected async send(edit: Edit): Promise<void> {
    try {
      this.#settle(edit, await this.post.deliver(edit));
    } catch (error) {
      await this.#refused(edit, error as Refusal).catch(() => {});
    }
  }

  async #refused(edit: Edit, { status = 0, passing, message }: Refusal): Promise<void> {
    if (status === 409 || status === 404) return this.#reconcile(edit);
    if (status && !passing) this.post.tell(message);
    if (status === 400 || status === 413 || status === 422) this.#settle(edit, edit.revision);
  }

  /** Somebody else changed the annotation, or the server's answer to an earlier try was lost. */
  async #reconcile(edit: Edit): Promise<void> {
    const theirs = (await this.post.current(edit.slide)).find(({ id }) => id === edit.id);
    if (JSON.stringify(theirs ? contentOf(theirs) : null) === JSON.stringify(edit.content)) {
      return this.#settle(edit, theirs?.revision ?? 0);
    }
    const ours = this.find(edit) ?? edit;
    if (!theirs && !ours.revision) return;
    this.drop(ours);
    if (ours.content) this.keep({ ...ours, id: this.post.newId(), revision: 0 });
    this.post.tell(
      ours.content
        ? "That annotation was changed elsewhere meanwhile. Yours is kept as a copy."
        : "That annotation was changed elsewhere meanwhile, so it was not deleted.",
    );
  }

  #settle(sent: Edit, revision: number): void {
    const latest = this.find(sent);
    if (latest === sent) this.drop(sent);
    else if (latest) this.keep({ ...latest, revision });
  }
}
