import { useComputed } from "@preact/signals";
import { RotateCcw, RotateCw } from "lucide-preact";
import { blink } from "../stage/layout";
import { fit, magnify, reachable, turnBy } from "../stage/moves";
import { magnification, PRESETS, powerText } from "../stage/scale";
import { active, frontIndex, mix, mixShare, panes } from "../stage/stage";
import { MIXES } from "../state/route";
import { stainName } from "../state/tray";
import { unsavedCount } from "../state/unsaved";
import { ANGLE_SOURCES, angleText } from "./angles";
import { Button, Choice, Slider } from "./controls";
import { Jobs } from "./Jobs";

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
