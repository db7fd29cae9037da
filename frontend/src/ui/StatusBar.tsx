import { useComputed } from "@preact/signals";
import { RotateCcw, RotateCw, X } from "lucide-preact";
import type { Section } from "upright-openseadragon";
import { wrapAngle } from "upright-openseadragon/geometry";
import { fit, magnify, reachable, turnBy } from "../stage/moves";
import { magnification, PRESETS, powerText } from "../stage/scale";
import { active, frontIndex, mix, mixShare, panes } from "../stage/stage";
import { blink } from "../stage/steps";
import { jobs, server } from "../state/connection";
import { downloads } from "../state/downloads";
import { complain } from "../state/notices";
import { MIXES } from "../state/route";
import { stainName } from "../state/tray";
import { unsavedCount } from "../state/unsaved";
import { Button, Choice, Slider, Spinner } from "./controls";

export const ANGLE_SOURCES: Record<Section["angle_source"], string> = {
  user: "set by you",
  match: "from the matched section",
  model: "predicted",
  scanned: "as scanned",
};

export const angleText = (angle: number): string => `${wrapAngle(Math.round(angle))}°`;

function Optics() {
  const power = useComputed(() => {
    const [mpp, zoom = 1] = [active.value?.shown.value?.slide.mpp, active.value?.camera.value.zoom];
    return mpp ? powerText(magnification(zoom, mpp)) : `${Math.round(100 * zoom)}%`;
  }).value;
  const angle = useComputed(() => angleText(active.value?.camera.value.angle ?? 0)).value;
  const shown = active.value?.shown.value;
  if (!shown) return null;
  const source = shown.section ? ANGLE_SOURCES[shown.section.angle_source] : angle === "0°" && "as scanned";
  return (
    <>
      <span class="figure power" title="Magnification">
        {power}
      </span>
      <fieldset class="choice" aria-label="Magnification">
        <button type="button" title="Whole section (0)" onClick={() => fit()}>
          Fit
        </button>
        {PRESETS.map((preset, index) => (
          <button
            key={preset}
            type="button"
            title={`Key ${index + 1}`}
            aria-pressed={power === powerText(preset)}
            disabled={!reachable(preset, shown.slide.mpp)}
            onClick={() => magnify(preset)}
          >
            {powerText(preset)}
          </button>
        ))}
      </fieldset>
      <span class="turn">
        <Button name="Turn anticlockwise" icon={RotateCcw} bare shortcut="[" onClick={() => turnBy(-5)} />
        <Button name="Turn clockwise" icon={RotateCw} bare shortcut="]" onClick={() => turnBy(5)} />
        <span class="figure">{angle}</span> {source}
      </span>
    </>
  );
}

function Layout() {
  const front = panes.value[frontIndex.value]?.shown.value;
  if (!front) return null;
  // The swipe's slider moves with its line, which leaves less of the upper stain the further right it goes.
  const flip = (share: number) => (mix.value === "swipe" ? 1 - share : share);
  return (
    <>
      <Choice
        name="Layout"
        options={MIXES}
        chosen={mix.value}
        text={(name) => name.replace(/^./, (letter) => letter.toUpperCase())}
        onChoose={(name) => (mix.value = name)}
      />
      {mix.value === "blink" && <Button name="Next stain" shortcut="B" onClick={blink} />}
      {(mix.value === "swipe" || mix.value === "blend") && (
        <Slider
          name={stainName(front.slide)}
          least={0}
          most={100}
          value={100 * flip(mixShare.value)}
          onInput={(value) => (mixShare.value = flip(value / 100))}
        />
      )}
    </>
  );
}

function Progress(props: { label: string; share?: number; onCancel(): void }) {
  return (
    <span class="job">
      <span>{props.label}</span>
      {props.share === undefined ? <Spinner /> : <progress aria-label={props.label} value={props.share} />}
      <Button name={`Cancel: ${props.label}`} icon={X} bare onClick={props.onCancel} />
    </span>
  );
}

export function Jobs() {
  return (
    <>
      {jobs.value.map(({ id, label, done, total }) => (
        <Progress
          key={id}
          label={label}
          share={total ? done / total : undefined}
          onCancel={() => server.send("DELETE", `api/jobs/${id}`).catch(complain)}
        />
      ))}
      {downloads.value.map((entry) => (
        <Progress key={entry} label={`Writing ${entry.name}`} onCancel={() => entry.request.abort()} />
      ))}
    </>
  );
}

export function StatusBar() {
  return (
    <footer class="status">
      <Optics />
      <span class="spacer" />
      <Layout />
      <span class="spacer" />
      <Jobs />
      {unsavedCount.value > 0 && <span class="saving">Saving…</span>}
      <span class="research">For research use; not a medical device</span>
    </footer>
  );
}
