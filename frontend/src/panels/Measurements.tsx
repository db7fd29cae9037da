import { Download, FileText, Redo2, Undo2, Upload } from "lucide-preact";
import { useRef } from "preact/hooks";
import { poseOf, type Slide } from "upright-openseadragon";
import { framing } from "upright-openseadragon/geometry";
import { sectionNear } from "../stage/sections";
import { extentOf, figureOf, KINDS } from "../stage/shapes";
import { active, currentView, leaveFor, panes } from "../stage/stage";
import { annotationsOf, importAnnotations, selection } from "../state/annotations";
import { download } from "../state/downloads";
import { complain } from "../state/notices";
import { specOf } from "../state/route";
import { readable, slideName } from "../state/tray";
import type { Annotation, Case } from "../state/types";
import { future, past, redo, undo } from "../state/undo";
import { Button } from "../ui/controls";
import { GreatestBreslow, useSummary } from "./GreatestBreslow";

function reveal(slide: Slide, annotation: Annotation): void {
  const pane = panes.value.find(({ shown }) => shown.value?.slide.id === slide.id) ?? active.value;
  const view = currentView();
  if (!pane || !view) return;
  const points = extentOf(annotation, slide.mpp);
  const section = sectionNear(slide, points);
  const { centre, zoom } = framing(points, poseOf({ slide, section }), pane.view.size);
  const at = { centre, zoom: Math.min(zoom / 1.6, 1) };
  const now = pane.shown.value;
  if (now?.slide.id === slide.id && now.section?.id === section?.id) pane.view.moveTo(at);
  else leaveFor({ ...view, panes: [{ ...specOf({ slide, section }), at }], active: 0 });
  selection.value = { slide: slide.id, id: annotation.id };
}

function SlideList({ slide }: { slide: Slide }) {
  const annotations = annotationsOf(slide.id);
  if (!annotations.length) return null;
  return (
    <section>
      <h2>{slideName(slide)}</h2>
      <ul class="annotations">
        {annotations.map((annotation) => {
          const { id, kind, text } = annotation;
          const figure = figureOf(annotation);
          return (
            <li key={id}>
              <button
                type="button"
                aria-current={selection.value?.id === id}
                onClick={() => reveal(slide, annotation)}
              >
                <span class="muted small">{KINDS[kind].name}</span>
                {figure && <strong>{figure}</strong>}
                {text}
              </button>
            </li>
          );
        })}
      </ul>
    </section>
  );
}

export function MeasurementsPanel({ found }: { found: Case }) {
  const slides = found.slides.filter(readable);
  const slide = active.value?.shown.value?.slide;
  const picker = useRef<HTMLInputElement>(null);
  const upload = (input: HTMLInputElement) => {
    const file = input.files?.[0];
    if (file && slide) importAnnotations(slide, file).catch(complain);
    input.value = "";
  };
  return (
    <>
      <section>
        <p class="row">
          <Button
            name="Summary"
            icon={FileText}
            onClick={() => leaveFor({ page: "summary", caseId: found.id })}
          />
          <span class="spacer" />
          <Button
            name="Undo"
            icon={Undo2}
            bare
            shortcut="Ctrl+Z"
            disabled={!past.value.length}
            onClick={undo}
          />
          <Button
            name="Redo"
            icon={Redo2}
            bare
            shortcut="Ctrl+Shift+Z"
            disabled={!future.value.length}
            onClick={redo}
          />
        </p>
        {slides.every(({ id }) => !annotationsOf(id).length) && (
          <p class="muted">
            Nothing is measured in this case yet. Choose a tool above, or press <kbd>D</kbd> for Breslow
            thickness and <kbd>R</kbd> for the ruler.
          </p>
        )}
      </section>
      <GreatestBreslow summary={useSummary(found).answer} />
      {slides.map((each) => (
        <SlideList key={each.id} slide={each} />
      ))}
      {slide && (
        <section>
          <h2>QuPath GeoJSON of this slide</h2>
          <p class="row">
            <Button name="Import" icon={Upload} onClick={() => picker.current?.click()} />
            <Button
              name="Export"
              icon={Download}
              disabled={!annotationsOf(slide.id).length}
              onClick={() => download(`api/slides/${slide.id}/annotations.geojson`, "annotations.geojson")}
            />
          </p>
          <input
            ref={picker}
            type="file"
            accept=".geojson,.json"
            hidden
            onChange={(event) => upload(event.currentTarget)}
          />
        </section>
      )}
    </>
  );
}
