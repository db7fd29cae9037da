import { useEffect, useState } from "preact/hooks";
import type { Shown } from "upright-openseadragon";
import { useCases } from "../pages/CaseList";
import { Tray } from "../pages/Tray";
import { showInPane } from "../stage/layout";
import { panes } from "../stage/stage";
import { caseOf, glancedCase, openCase } from "../state/cases";
import { Button, closeDialog, Dialog, Waiting } from "../ui/controls";

const MOST_SUGGESTIONS = 6;

function OtherCases({ text, onChoose }: { text: string; onChoose(id: string): void }) {
  const { answer, problem } = useCases(text, 0, MOST_SUGGESTIONS + 1);
  const others = answer?.cases.filter(({ id }) => id !== openCase.value?.id).slice(0, MOST_SUGGESTIONS);
  return (
    <>
      {others?.map(({ id, name }) => (
        <Button key={id} name={name} pressed={id === glancedCase.value} onClick={() => onChoose(id)} />
      ))}
      {others?.length === 0 && <span class="muted">No other case matches.</span>}
      {problem}
    </>
  );
}

function stopGlancing(): void {
  glancedCase.value = null;
}

export function Picker({ pane }: { pane: number }) {
  const [text, setText] = useState("");
  useEffect(() => stopGlancing, []);
  const found = glancedCase.value ? caseOf(glancedCase.value) : openCase.value;
  const open = async (piece: Shown) => {
    // A slide of another case goes beside this case's slides, never in the place of the last of them.
    const alone = piece.slide.case_id !== openCase.value?.id && pane === 0;
    await showInPane(alone ? panes.value.length : pane, piece);
    closeDialog();
  };
  const search = (typed: string) => {
    setText(typed);
    if (!typed) stopGlancing();
  };
  return (
    <Dialog title={pane < panes.value.length ? "Show in this pane" : "Add a pane"} wide>
      <div class="picker">
        {glancedCase.value && found && <div class="foreign">Another case: {found.name}</div>}
        {found ? <Tray found={found} onOpen={open} /> : <Waiting>Opening the case…</Waiting>}
      </div>
      <div class="row">
        <input
          type="search"
          aria-label="Find another case"
          placeholder="Another case, such as an earlier biopsy"
          size={36}
          value={text}
          onInput={(event) => search(event.currentTarget.value)}
        />
        {text && <OtherCases text={text} onChoose={(id) => (glancedCase.value = id)} />}
      </div>
    </Dialog>
  );
}
