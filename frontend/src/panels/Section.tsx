/** Corrections to the section in the active pane. */

import { Combine, Download, MapPin, Pencil, PenLine, Redo2, Scissors, Undo2 } from "lucide-preact";
import { referenceOf, type Section, type Slide } from "upright-openseadragon";
import { matched } from "../stage/alignment";
import { setAngle, turnBy } from "../stage/moves";
import { active, isForeign, panes } from "../stage/stage";
import { chooseTool, type Tool, tool } from "../stage/tools";
import { openCase, slideOf } from "../state/cases";
import { dialog } from "../state/chrome";
import { correctSection, redoCorrection, undoCorrection } from "../state/corrections";
import { download } from "../state/downloads";
import { blockSlides, pieceName, sectionName, slideName } from "../state/tray";
import { ANGLE_SOURCES, angleText } from "../ui/angles";
import { Button, Check } from "../ui/controls";

const using = (name: Tool) => ({ pressed: tool.value === name, onClick: () => chooseTool(name) });

function Angle({ section }: { section: Section }) {
  const { view_angle, angle, angle_source, model } = section;
  return (
    <section>
      <h2>Angle</h2>
      <p>
        <strong>{angleText(view_angle)}</strong> {ANGLE_SOURCES[angle_source]}
        {angle_source === "model" && ` by ${model}`}
        {angle_source === "scanned" && `; ${model} is unsure, and guesses ${angleText(angle)}`}
      </p>
      <p class="row">
        {[-90, -5, 5, 90].map((degrees) => (
          <Button
            key={degrees}
            name={`${degrees < 0 ? "−" : "+"}${Math.abs(degrees)}°`}
            onClick={() => turnBy(degrees)}
          />
        ))}
      </p>
      <p class="small muted">Or hold Shift and drag. Matched sections turn together.</p>
      {angle_source === "user" && <Button name="Back to the model's angle" onClick={() => setAngle(null)} />}
    </section>
  );
}

function Match({ slide, section }: { slide: Slide; section: Section }) {
  const others = (openCase.value ? blockSlides(openCase.value, slide) : []).filter(
    ({ id }) => id !== slide.id,
  );
  const references = others.flatMap((other) =>
    other.sections.filter(({ matched_to }) => !matched_to).map((each) => ({ slide: other, section: each })),
  );
  const choices = new Map<string, unknown>([
    ["Automatic", "auto"],
    ["No match", "none"],
    ...references.map((piece) => [pieceName(piece), referenceOf(piece.slide, piece.section)] as const),
  ]);
  const partner = references.find((piece) => matched(piece, { slide, section }));
  const chosen = !section.match_by_user ? "Automatic" : partner ? pieceName(partner) : "No match";
  const states = {
    reference: "The other stains are matched to this section.",
    pending: "Looking for its match…",
    matched: `Matches ${partner ? pieceName(partner) : "another section"}.`,
    unmatched: "No match: control or patient tissue.",
  };
  const patch = (name: string, body: object) => correctSection(name, slide, section.id, body);
  return (
    <section>
      <h2>Match</h2>
      <p>{others.length ? states[section.match] : "This block has no other slide."}</p>
      {section.match !== "reference" && (
        <select
          aria-label="Matching section"
          value={chosen}
          onChange={(event) => patch("match", { match: choices.get(event.currentTarget.value) })}
        >
          {[...choices.keys()].map((name) => (
            <option key={name}>{name}</option>
          ))}
        </select>
      )}
      <Check checked={section.control} onChange={(control) => patch("control", { control })}>
        This is control tissue
      </Check>
      {panes.value.length > 1 && (
        <p class="row">
          <Button name="Pin a landmark" icon={MapPin} {...using("landmark")} />
          {section.match === "matched" && (
            <Button name="Clear all" onClick={() => patch("clear landmarks", { landmarks: [] })} />
          )}
        </p>
      )}
    </section>
  );
}

export function SectionPanel() {
  const pane = active.value;
  const { slide: shownSlide, section } = pane?.shown.value ?? {};
  const slide = shownSlide && slideOf(shownSlide.id);
  if (!pane || !slide) return null;
  const latest = slide.sections.find(({ id }) => id === section?.id);
  return (
    <>
      <section>
        <p class="row">
          <strong>
            {slideName(slide)}
            {section && `, ${sectionName(section).toLowerCase()}`}
          </strong>
          <span class="spacer" />
          <Button
            name="Undo this slide's last correction"
            icon={Undo2}
            bare
            disabled={!slide.can_undo}
            onClick={() => undoCorrection(slide)}
          />
          <Button
            name="Redo this slide's correction"
            icon={Redo2}
            bare
            disabled={!slide.can_redo}
            onClick={() => redoCorrection(slide)}
          />
        </p>
      </section>
      {section && <Angle section={section} />}
      {latest && !isForeign(pane) && <Match slide={slide} section={latest} />}
      <section>
        <h2>Outlines</h2>
        <p class="row">
          <Button name="Split" icon={Scissors} {...using("split")} />
          <Button name="Merge" icon={Combine} {...using("merge")} />
          <Button name="Draw" icon={PenLine} {...using("draw")} />
        </p>
      </section>
      <section>
        <Button
          name="Case, stain, pixel size, label"
          icon={Pencil}
          onClick={() => (dialog.value = { name: "slide", slide })}
        />
        {section && (
          <Button
            name="Section as OME-TIFF"
            icon={Download}
            onClick={() => download(`slides/${slide.id}/sections/${section.id}.ome.tif`, "section.ome.tif")}
          />
        )}
      </section>
    </>
  );
}
