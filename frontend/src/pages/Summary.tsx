import { Printer } from "lucide-preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { poseOf, type Slide } from "upright-openseadragon";
import { framing, type Size, slideToScreen } from "upright-openseadragon/geometry";
import { GreatestBreslow, useSummary } from "../panels/GreatestBreslow";
import { freshContext } from "../stage/canvas";
import { drawAnnotation } from "../stage/drawing";
import { sectionNear } from "../stage/sections";
import { captionOf, extentOf, KINDS } from "../stage/shapes";
import { fetchAhead, sketch } from "../stage/sketch";
import { drawScaleBar } from "../stage/snapshot";
import { annotationsOf } from "../state/annotations";
import { pieceName, readable, rowsOf, slideName, viewable } from "../state/tray";
import type { Annotation, Case } from "../state/types";
import { Button, Check, Synthetic } from "../ui/controls";

const PICTURE_SIZE: Size = [520, 340];
/** An import can hold thousands of outlines; past this many they are listed without pictures. */
const MOST_PICTURES = 40;

function Picture({ slide, annotation }: { slide: Slide; annotation: Annotation }) {
  const canvas = useRef<HTMLCanvasElement>(null);
  const points = extentOf(annotation, slide.mpp);
  const section = sectionNear(slide, points);
  const close = framing(points, poseOf({ slide, section }), PICTURE_SIZE);
  const camera = { ...close, zoom: Math.min(close.zoom / 1.5, 0.7 * (slide.mpp ?? 1), 1) };
  useEffect(() => {
    const stop = new AbortController();
    void fetchAhead(slide, camera, PICTURE_SIZE, stop.signal).then(() => {
      if (!canvas.current || stop.signal.aborted) return;
      const context = freshContext(canvas.current, PICTURE_SIZE);
      context.save();
      sketch(canvas.current, slide, camera, PICTURE_SIZE);
      context.restore();
      drawAnnotation(
        context,
        annotation,
        captionOf(annotation),
        slideToScreen(camera, PICTURE_SIZE),
        slide.mpp,
      );
      drawScaleBar(context, camera.zoom, slide.mpp, PICTURE_SIZE);
    });
    return () => stop.abort();
  }, [JSON.stringify([annotation, camera])]);
  const title = `${KINDS[annotation.kind].name}: ${pieceName({ slide, section })}${camera.mirrored ? " (mirrored)" : ""}`;
  return (
    <figure>
      <canvas ref={canvas} width={PICTURE_SIZE[0]} height={PICTURE_SIZE[1]} role="img" aria-label={title} />
      <figcaption>{title}</figcaption>
    </figure>
  );
}

export function SummaryPage({ found }: { found: Case }) {
  const [named, setNamed] = useState(false);
  const { answer, problem } = useSummary(found);
  const marked = found.slides
    .filter(readable)
    .flatMap((slide) => annotationsOf(slide.id).map((annotation) => ({ slide, annotation })));
  const measured = marked.filter(({ annotation }) => KINDS[annotation.kind].measures);
  const pictured = [
    ...measured,
    ...marked.filter(({ annotation }) => annotation.text && !KINDS[annotation.kind].measures),
  ];
  const pieces = rowsOf(found).flat();
  const sections = pieces.filter(viewable).filter(({ section }) => section && !section.fragment);
  return (
    <div class="page summary">
      <div class="page-head">
        <Check checked={named} onChange={setNamed}>
          Include case and file names
        </Check>
        <span class="spacer" />
        <Button name="Print" icon={Printer} look="primary" onClick={print} />
      </div>
      <article class="sheet">
        <h2 class="title">
          Case summary{named && `: ${found.name}`} {found.synthetic && <Synthetic />}
        </h2>
        <p class="muted">
          {new Date().toLocaleDateString(undefined, { dateStyle: "long" })} · For research use; not a medical
          device
        </p>
        {problem && <p class="problem">{problem}</p>}
        <GreatestBreslow summary={answer} />
        <section>
          <h2>Measurements and notes</h2>
          {pictured.length ? (
            <table>
              <tbody>
                {pictured.map(({ slide, annotation }) => (
                  <tr key={annotation.id}>
                    <th scope="row">{KINDS[annotation.kind].name}</th>
                    <td>{captionOf(annotation)}</td>
                    <td class="muted">{slideName(slide)}</td>
                  </tr>
                ))}
              </tbody>
            </table>
          ) : (
            <p class="muted">
              None yet. Measurements and notes made in the viewer appear here, each with a picture.
            </p>
          )}
          <div class="pictures">
            {pictured.slice(0, MOST_PICTURES).map((each) => (
              <Picture key={each.annotation.id} {...each} />
            ))}
          </div>
        </section>
        <section>
          <h2>Slides</h2>
          <table>
            <tbody>
              {found.slides.map((slide) => (
                <tr key={slide.name}>
                  <th scope="row">{slideName(slide)}</th>
                  <td>
                    {readable(slide)
                      ? `${slide.sections.filter(({ seen }) => seen).length} of ${slide.sections.length} pieces seen`
                      : "Could not be read"}
                  </td>
                  <td class="muted">{named && slide.name}</td>
                </tr>
              ))}
            </tbody>
          </table>
          <div class="pictures small-pictures">
            {sections.map((piece) => (
              <figure key={piece.section?.thumbnail}>
                <img src={piece.section?.thumbnail} alt="" />
                <figcaption>
                  {pieceName(piece)}
                  {piece.section?.mirrored && " (mirrored)"}
                </figcaption>
              </figure>
            ))}
          </div>
        </section>
      </article>
    </div>
  );
}
