/** One pane's legend, with its counts. */

import { useEffect, useMemo, useState } from "preact/hooks";
import type { Grouping, Slide } from "upright-openseadragon";
import { fieldOf, type Geometry, polygon } from "upright-openseadragon/geometry";
import type { Pane } from "../stage/pane";
import { regionsIn } from "../stage/regions";
import { selected } from "../state/annotations";
import { dialog } from "../state/chrome";
import { server } from "../state/connection";
import { download } from "../state/downloads";
import { computeNuclei, isComputing } from "../state/nucleiJobs";
import { groupName, nucleiStyle, restyle, stainSettings, styleFor } from "../state/nucleiStyle";
import { stainName } from "../state/tray";
import type { Counts } from "../state/types";
import { Badge, Button, Check, Choice, Slider, Spinner } from "../ui/controls";
import { useAnswer } from "../ui/fetching";

export const SCOPES = ["Field", "Section", "Region"] as const;
export type Scope = (typeof SCOPES)[number];

const SETTLE_MS = 200;
const RECOUNT_MS = 800;
const EXPORTS = { geojson: "QuPath", csv: "CSV", parquet: "Parquet" };

const whole = (count: number): string => Math.round(count).toLocaleString("en");

/** Rises, at a steady pace, while a slide's chunks are being finished. */
function useProgress(slide: string): number {
  const [round, setRound] = useState(0);
  useEffect(() => {
    let timer = 0;
    const stop = server.channel.listen((event) => {
      if (event.type !== "nuclei" || event.slide !== slide || timer) return;
      timer = window.setTimeout(() => {
        timer = 0;
        setRound((old) => old + 1);
      }, RECOUNT_MS);
    });
    return () => {
      stop();
      clearTimeout(timer);
    };
  }, [slide]);
  return round;
}

/** The field, once the view has stopped moving. */
function useField(pane: Pane): Geometry {
  const [camera, setCamera] = useState(pane.view.target);
  useEffect(() => {
    let timer = 0;
    const stop = pane.view.moved.on(() => {
      clearTimeout(timer);
      timer = window.setTimeout(() => setCamera(pane.view.camera), SETTLE_MS);
    });
    setCamera(pane.view.target);
    return () => {
      stop();
      clearTimeout(timer);
    };
  }, [pane]);
  return useMemo(() => polygon(fieldOf(camera, pane.view.size)), [camera]);
}

function Staining({ slide, grouping }: { slide: Slide; grouping: Grouping }) {
  const { chromogen } = styleFor(slide.id);
  const set = (change: (typeof stainSettings.value)[string]) => {
    stainSettings.value = {
      ...stainSettings.value,
      [slide.id]: { ...stainSettings.value[slide.id], ...change },
    };
  };
  return (
    <>
      <Choice
        name="Chromogen"
        options={["dab", "red"] as const}
        chosen={chromogen}
        text={(name) => (name === "dab" ? "DAB" : "Red")}
        onChoose={(chosen) => set({ chromogen: chosen })}
      />
      <Slider
        name="Threshold"
        least={1}
        most={255}
        value={grouping.threshold}
        text={String(grouping.threshold)}
        onInput={(threshold) => set({ threshold })}
      />
      <p class="small muted">
        {chromogen === "dab" ? "Melanin may count as positive." : "Brown pigment counts as negative."}
      </p>
    </>
  );
}

function Legend({ grouping, counts }: { grouping: Grouping; counts?: Counts }) {
  const { hidden } = nucleiStyle.value;
  const countOf = (name: string) => {
    if (!counts || !grouping.chromogen) return counts && (counts.by_class[name] ?? 0);
    return name === "positive" ? (counts.positive ?? 0) : counts.total - (counts.positive ?? 0);
  };
  const show = (name: string, shown: boolean) => {
    restyle({ hidden: shown ? hidden.filter((other) => other !== name) : [...hidden, name] });
  };
  return (
    <ul class="legend">
      {grouping.groups.map(({ name, colour }) => (
        <li key={name}>
          <Check checked={!hidden.includes(name)} onChange={(shown) => show(name, shown)}>
            <i class="swatch" style={{ background: colour }} />
            {groupName(name)}
          </Check>
          <span class="figure">{counts && whole(countOf(name) ?? 0)}</span>
        </li>
      ))}
    </ul>
  );
}

function Totals({ counts }: { counts: Counts }) {
  const { total, positive, per_mm2, computed_area_mm2 } = counts;
  return (
    <>
      {positive !== null && total > 0 && (
        <p class="index">
          <strong>{((100 * positive) / total).toFixed(1)}%</strong> positive: {whole(positive)} of{" "}
          {whole(total)}
        </p>
      )}
      <p class="totals">
        {whole(total)} in {computed_area_mm2.toFixed(computed_area_mm2 < 1 ? 3 : 2)} mm²
        {computed_area_mm2 > 0 && <span class="figure">{whole(per_mm2 ?? 0)} per mm²</span>}
      </p>
    </>
  );
}

export function PaneCounts(props: { pane: Pane; scope: Scope; onScope(scope: Scope): void }) {
  const { pane, scope, onScope } = props;
  const { slide, section } = pane.shown.value as NonNullable<Pane["shown"]["value"]>;
  const { layer, status } = pane.nuclei.value ?? {};
  const regions = scope === "Region" ? regionsIn(pane) : [];
  const region =
    regions.find(({ annotation }) => annotation.id === selected.value?.annotation.id) ?? regions.at(-1);
  const geometry = {
    Field: useField(pane),
    Section: section?.geometry,
    Region: region && polygon(region.ring),
  }[scope];
  // Read so that a new threshold is counted with.
  styleFor(slide.id);
  const grouping = layer?.grouping;
  const path = `api/slides/${slide.id}/nuclei`;
  const question = geometry &&
    status?.index && {
      geometry,
      ...(grouping?.chromogen && { chromogen: grouping.chromogen, threshold: grouping.threshold }),
    };
  const subject = JSON.stringify([slide.id, status?.index?.key, scope, scope === "Field" || geometry]);
  const { answer, problem, stale } = useAnswer(
    async (stop) =>
      question && { subject, counts: await server.send<Counts>("POST", `${path}/counts`, question, stop) },
    [subject, question, useProgress(slide.id)],
    60,
  );
  // While a recount is under way its old figures stay, but never under another slide's or region's name.
  const counts = answer?.subject === subject ? answer.counts : undefined;
  const exportQuery = new URLSearchParams({
    section: String(section?.id),
    ...(grouping?.chromogen && { chromogen: grouping.chromogen, threshold: String(grouping.threshold) }),
  });

  return (
    <section
      class="counts"
      aria-label={`Nuclei in ${stainName(slide)}`}
      aria-busy={stale || !!status?.waiting || status?.loading}
    >
      <h2>
        {stainName(slide)}
        {region?.echo && (
          <Badge tone="warn" title="The region was drawn on another stain.">
            approximate
          </Badge>
        )}
        {!status?.problem && (!status?.index || status.waiting > 0) && (
          <span class="muted small">
            <Spinner /> computing
          </span>
        )}
      </h2>
      {status?.problem && <p class="problem">{status.problem}</p>}
      {status?.problem && slide.mpp === null && (
        <Button name="Enter the pixel size" onClick={() => (dialog.value = { name: "slide", slide })} />
      )}
      {grouping && status?.index && (
        <>
          <Legend grouping={grouping} counts={counts} />
          {counts && <Totals counts={counts} />}
          {!geometry && (
            <p class="muted">
              {scope === "Region" ? "No region here yet." : "Open a section to count in it."}
            </p>
          )}
          {problem && <p class="problem">{problem}</p>}
          {counts && !counts.complete && (
            <p class="partial">
              Partial: {Math.floor((100 * counts.computed_area_mm2) / counts.area_mm2)}% of the{" "}
              {scope.toLowerCase()} is computed.
              {scope === "Field" &&
                status.detail === "density" &&
                !status.waiting &&
                !stale &&
                " The rest lies outside the sections."}
              {scope !== "Field" && geometry && (
                <Button
                  name="Compute all"
                  disabled={isComputing(slide.id, geometry)}
                  onClick={() => computeNuclei(slide.id, geometry)}
                />
              )}
            </p>
          )}
          {scope === "Field" && section && (
            <Button
              name="Count the whole section"
              onClick={() => {
                onScope("Section");
                void computeNuclei(slide.id, section.geometry);
              }}
            />
          )}
          {scope === "Section" && counts?.complete && (
            <p class="row">
              Export
              {Object.entries(EXPORTS).map(([suffix, name]) => (
                <Button
                  key={suffix}
                  name={name}
                  onClick={() => download(`${path}/export.${suffix}?${exportQuery}`, `nuclei.${suffix}`)}
                />
              ))}
            </p>
          )}
          {grouping.chromogen && <Staining slide={slide} grouping={grouping} />}
        </>
      )}
    </section>
  );
}
