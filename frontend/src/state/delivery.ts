/** When an outbox is filled from storage and emptied to the server. */

import { computed, untracked } from "@preact/signals";
import { openSlides } from "./cases";
import { server } from "./connection";

const RETRY_MS = 5000;

export function keepDelivering(outbox: { restore(slides: string[]): void; flush(): Promise<void> }): void {
  const ids = () => openSlides.value.map(({ id }) => id);
  const resume = () => {
    outbox.restore(ids());
    void outbox.flush();
  };
  computed(() => ids().join()).subscribe(() => untracked(resume));
  server.channel.listen(({ type }) => type === "reset" && resume());
  setInterval(() => void outbox.flush(), RETRY_MS);
}
