import { useState } from "preact/hooks";
import type { Slide } from "upright-openseadragon";
import { KINDS } from "../stage/shapes";
import { correctDetails } from "../state/corrections";
import { go, route } from "../state/navigation";
import type { ChangedMeasurement } from "../state/types";
import { Button, closeDialog, Dialog } from "../ui/controls";

const FIELDS = {
  case: "Case",
  part: "Part",
  block: "Block",
  level: "Level",
  stain: "Stain",
  mpp: "Pixel size, µm",
};

/** The fields that differ from the slide's. An emptied one goes back to what the file says. */
function changes(form: HTMLFormElement, slide: Slide): Record<string, string | number | null> {
  const typed = new FormData(form);
  const changed: Record<string, string | number | null> = {};
  for (const field of Object.keys(FIELDS) as (keyof typeof FIELDS)[]) {
    const text = String(typed.get(field)).trim();
    if (text === String(slide[field] ?? "")) continue;
    changed[field] = text && field === "mpp" ? Number(text.replace(",", ".")) : text || null;
  }
  if (Number.isNaN(changed.mpp)) throw new Error("The pixel size is a number of micrometres, such as 0.25.");
  return changed;
}

function Recalibrated({ changed }: { changed: ChangedMeasurement[] }) {
  return (
    <>
      <p>The new pixel size changed these measurements.</p>
      <ul class="changed">
        {changed.map(({ id, kind, label_before, label_after }) => (
          <li key={id}>
            <span class="muted">{KINDS[kind].name}</span> {label_before} → <strong>{label_after}</strong>
          </li>
        ))}
      </ul>
      <div class="row reversed">
        <Button name="Done" look="primary" onClick={closeDialog} />
      </div>
    </>
  );
}

/** These often show the patient's name, so they are fetched only when asked for. */
function Associated({ slide }: { slide: Slide }) {
  const [shown, setShown] = useState<string | null>(null);
  return (
    <>
      {slide.associated.length > 0 && (
        <p class="row">
          {slide.associated.map((name) => (
            <Button
              key={name}
              name={`Show ${name}`}
              pressed={name === shown}
              onClick={() => setShown(name === shown ? null : name)}
            />
          ))}
        </p>
      )}
      {shown && (
        <img
          class="associated"
          src={`slides/${slide.id}/associated/${encodeURIComponent(shown)}.jpg`}
          alt={`The slide's ${shown}`}
        />
      )}
    </>
  );
}

export function SlideDetails({ slide }: { slide: Slide }) {
  const [problem, setProblem] = useState("");
  const [changed, setChanged] = useState<ChangedMeasurement[]>([]);
  const submit = async (form: HTMLFormElement) => {
    const body = changes(form, slide);
    if (!Object.keys(body).length) return closeDialog();
    const answer = await correctDetails(slide, body);
    if (!answer) return closeDialog();
    if (answer.case_id !== slide.case_id && route.value.page !== "cases")
      go({ page: "tray", caseId: answer.case_id }, { replace: true });
    if (answer.changed_measurements?.length) setChanged(answer.changed_measurements);
    else closeDialog();
  };
  return (
    <Dialog title="Slide details">
      {changed.length ? (
        <Recalibrated changed={changed} />
      ) : (
        <form
          onSubmit={(event) => {
            event.preventDefault();
            submit(event.currentTarget).catch((error: Error) => setProblem(error.message));
          }}
        >
          <p class="muted">
            {slide.name}, {slide.width.toLocaleString("en")} × {slide.height.toLocaleString("en")} pixels
          </p>
          <div class="fields">
            {(Object.keys(FIELDS) as (keyof typeof FIELDS)[]).map((field) => (
              <label key={field}>
                {FIELDS[field]}
                <input
                  type="text"
                  name={field}
                  defaultValue={String(slide[field] ?? "")}
                  autofocus={field === "mpp" && slide.mpp === null}
                  autocomplete="off"
                />
              </label>
            ))}
          </div>
          <p class="small muted">
            Take the pixel size from the scanner's report, not from the objective's name. Give slides the same
            case to join them. Empty a field to go back to what the file says.
          </p>
          <Associated slide={slide} />
          {problem && (
            <p class="problem" role="alert">
              {problem}
            </p>
          )}
          <div class="row reversed">
            <button type="submit" class="button primary">
              Save
            </button>
            <Button name="Cancel" onClick={closeDialog} />
          </div>
        </form>
      )}
    </Dialog>
  );
}
