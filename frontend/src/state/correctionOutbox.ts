/**
 * Corrections go in the order in which they were made. Each names the slide's revision that it follows, so
 * none is applied twice, whether an answer was lost or two tabs send it.
 */

import { Outbox, type Refusal } from "./outbox";

const STORAGE_PREFIX = "upright.1.corrections.";
const [NOT_FOUND, CONFLICT, DISK_FULL] = [404, 409, 507];

export interface Correction {
  slide: string;
  /** Sorts by the time of making. */
  id: string;
  /** What the user is told it was. */
  name: string;
  method: string;
  path: string;
  body: object;
  revision: number;
}

export interface CorrectionPost<Answer> {
  deliver(correction: Correction): Promise<Answer>;
  /** Resolves once the page shows what the server holds. */
  refresh(): Promise<void>;
  newId(): string;
  tell(problem: string): void;
}

export class CorrectionOutbox<Answer> extends Outbox<Correction> {
  #callers = new Map<string, { resolve(answer: Answer | null): void; reject(error: Error): void }>();
  #lastMade = 0;

  constructor(
    private post: CorrectionPost<Answer>,
    storage: Storage,
  ) {
    super(storage, STORAGE_PREFIX);
  }

  /** `revision` is the slide's as last seen. Resolves to the server's answer, or null if another tab got that. */
  add(made: Omit<Correction, "id">): Promise<Answer | null> {
    const before = this.waiting.value.findLast(({ slide }) => slide === made.slide);
    this.#lastMade = Math.max(Date.now(), this.#lastMade + 1);
    const id = `${this.#lastMade}-${this.post.newId()}`;
    this.keep({ ...made, id, revision: before ? before.revision + 1 : made.revision });
    return new Promise((resolve, reject) => this.#callers.set(id, { resolve, reject }));
  }

  protected async send(correction: Correction): Promise<void> {
    let answer: Answer;
    try {
      answer = await this.post.deliver(correction);
    } catch (error) {
      return this.#refused(correction, error as Refusal);
    }
    this.unstore(correction);
    await this.post.refresh();
    this.setAside(correction);
    this.#takeCaller(correction)?.resolve(answer);
  }

  async #refused(correction: Correction, error: Refusal): Promise<void> {
    if (error.status === DISK_FULL) this.post.tell(error.message);
    if (!error.status || error.passing || error.status === DISK_FULL) throw error;
    await this.post.refresh();
    const caller = this.#takeCaller(correction);
    if (error.status === CONFLICT && this.settledElsewhere(correction)) {
      this.setAside(correction);
      return caller?.resolve(null);
    }
    // A server that was started on another folder lacks the slide only for now.
    if (error.status === NOT_FOUND) this.setAside(correction);
    else this.drop(correction);
    if (error.status !== NOT_FOUND && error.status !== CONFLICT) this.#closeGap(correction);
    const problem =
      error.status === CONFLICT
        ? `This slide has changed meanwhile, so "${correction.name}" may not have been saved. Please check it.`
        : error.message;
    if (caller) caller.reject(new Error(problem));
    else this.post.tell(problem);
  }

  /** An invalid correction made no revision for the later ones to follow. */
  #closeGap({ slide, revision }: Correction): void {
    for (const later of this.waiting.value) {
      if (later.slide === slide && later.revision > revision)
        this.keep({ ...later, revision: later.revision - 1 });
    }
  }

  #takeCaller({ id }: Correction) {
    const caller = this.#callers.get(id);
    this.#callers.delete(id);
    return caller;
  }
}
