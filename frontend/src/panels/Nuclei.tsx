import { signal } from "@preact/signals";
import { DENSEST_PER_MM2, DENSITY_COLOURS } from "upright-openseadragon";
import { LOOK } from "../commands";
import { panes } from "../stage/stage";
import { chooseTool } from "../stage/tools";
import { selected } from "../state/annotations";
import { dialog } from "../state/chrome";
import { nucleiStyle, restyle } from "../state/nucleiStyle";
import { Button, Check, Choice, Slider } from "../ui/controls";
import { PaneCounts, SCOPES, type Scope } from "./Counts";

const scope = signal<Scope>("Field");

selected.subscribe((now) => {
  if (now?.annotation.kind === "region") scope.value = "Region";
});

function chooseScope(chosen: Scope): void {
  scope.value = chosen;
}

export function NucleiPanel() {
  const showing = panes.value.filter(({ nuclei }) => nuclei.value);
  const statuses = showing.flatMap(({ nuclei }) => nuclei.value?.status ?? []);
  const model = statuses.find(({ index }) => index)?.index?.model;
  const { fill, opacity } = nucleiStyle.value;
  if (!showing.length) {
    return (
      <section>
        <p class="muted">Nuclei are outlined and counted in the field that you are looking at.</p>
        <Button name="Show nuclei" look="primary" shortcut="N" onClick={() => LOOK.nuclei.run(0)} />
      </section>
    );
  }
  return (
    <>
      <section>
        <Choice name="Count in" options={SCOPES} chosen={scope.value} onChoose={chooseScope} />
        {scope.value === "Region" && (
          <Button name="Draw a region" shortcut="G" onClick={() => chooseTool("region")} />
        )}
      </section>
      {showing.map((pane) => (
        <PaneCounts key={pane.key} pane={pane} scope={scope.value} onScope={chooseScope} />
      ))}
      <section>
        <Slider
          name="Opacity"
          least={10}
          most={100}
          value={100 * opacity}
          onInput={(value) => restyle({ opacity: value / 100 })}
        />
        <Check checked={fill} onChange={(checked) => restyle({ fill: checked })}>
          Fill the outlines
        </Check>
        <p class="key">
          <i class="swatch hatched" /> Not computed yet
        </p>
        {statuses.some(({ detail }) => detail === "density") && (
          <p class="key muted">
            0<i class="ramp" style={{ background: `linear-gradient(to right, ${DENSITY_COLOURS.join()})` }} />
            {DENSEST_PER_MM2.toLocaleString("en")} per mm²
          </p>
        )}
      </section>
      {model && (
        <section class="small muted">
          <p>
            Model{" "}
            <button type="button" class="link" onClick={() => (dialog.value = { name: "models" })}>
              {model.name}
            </button>
            . {model.note}
          </p>
        </section>
      )}
    </>
  );
}
