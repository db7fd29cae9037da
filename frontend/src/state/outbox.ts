/** Work that the server has yet to acknowledge. It survives a reload and a server that is away. */

import { signal } from "@preact/signals";

interface Addressed {
  slide: string;
  id: string;
}

/** As the server's errors are: `status` is 0 when no answer came, and a `passing` one will mend by itself. */
export type Refusal = Error & { status?: number; passing?: boolean };

export abstract class Outbox<Item extends Addressed> {
  readonly waiting = signal<Item[]>([]);
  #flushing: Promise<void> | null = null;
  #unstorable = new WeakSet<Item>();

  constructor(
    private storage: Storage,
    private prefix: string,
  ) {}

  /** Delivers an item and drops it, or leaves it for another try. Rejecting leaves the later ones too. */
  protected abstract send(item: Item): Promise<void>;

  /** Takes up what other pages left for these slides, in the order of its ids. */
  restore(slides: string[]): void {
    const left = Array.from({ length: this.storage.length }, (_, index) => this.storage.key(index) ?? "")
      .filter((key) => slides.some((slide) => key.startsWith(this.#key({ slide, id: "" }))))
      .map((key): Item | null => JSON.parse(this.storage.getItem(key) ?? "null"))
      .filter((item): item is Item => item !== null && !this.find(item))
      .sort((a, b) => (a.id < b.id ? -1 : 1));
    if (left.length) this.waiting.value = [...this.waiting.value, ...left];
  }

  /** Tries each item once. */
  flush(): Promise<void> {
    this.#flushing ??= this.#sendAll()
      .catch(() => {})
      .finally(() => {
        this.#flushing = null;
      });
    return this.#flushing;
  }

  protected find({ slide, id }: Addressed): Item | undefined {
    return this.waiting.value.find((item) => item.slide === slide && item.id === id);
  }

  /** Adds an item, or replaces the one with its id. */
  protected keep(item: Item): void {
    const old = this.find(item);
    const all = this.waiting.value;
    this.waiting.value = old ? all.with(all.indexOf(old), item) : [...all, item];
    try {
      this.storage.setItem(this.#key(item), JSON.stringify(item));
    } catch {
      // The browser's storage is full. The item is still sent, and leaving the page still asks first.
      this.#unstorable.add(item);
    }
  }

  protected drop(item: Item): void {
    this.unstore(item);
    this.setAside(item);
  }

  /** Stops sending an item, but leaves it for `restore`. */
  protected setAside(item: Item): void {
    this.waiting.value = this.waiting.value.filter((other) => other !== item);
  }

  /** Keeps other pages from taking an item up. */
  protected unstore(item: Item): void {
    this.storage.removeItem(this.#key(item));
  }

  protected settledElsewhere(item: Item): boolean {
    return this.storage.getItem(this.#key(item)) === null && !this.#unstorable.has(item);
  }

  async #sendAll(): Promise<void> {
    const tried = new Set<Item>();
    for (;;) {
      const item = this.waiting.value.find((each) => !tried.has(each));
      if (!item) return;
      tried.add(item);
      await this.send(item);
    }
  }

  #key({ slide, id }: Addressed): string {
    return `${this.prefix}${slide}.${id}`;
  }
}
