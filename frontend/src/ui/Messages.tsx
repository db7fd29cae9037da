import { X } from "lucide-preact";
import { outage } from "../state/connection";
import { notice } from "../state/notices";
import { unsavedCount } from "../state/unsaved";
import { Button, Spinner } from "./controls";

export function Outage() {
  if (!outage.value) return null;
  const unsaved = unsavedCount.value;
  return (
    <div class="outage" role="alert">
      <Spinner />
      {outage.value.status === 401
        ? "The server no longer knows this browser. Open the link that it printed, in a new tab; this one then carries on."
        : "Upright's server does not answer. Start it again if it has stopped; this page reconnects by itself."}
      {unsaved > 0 && <strong>Unsaved edits are kept: {unsaved}.</strong>}
    </div>
  );
}

export function Notice() {
  const shown = notice.value;
  return (
    <div class="notices" role="status">
      {shown && (
        <div class={`pill ${shown.kind}`}>
          {shown.text}
          <Button name="Dismiss" icon={X} bare onClick={() => (notice.value = null)} />
        </div>
      )}
    </div>
  );
}
