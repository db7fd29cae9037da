import { ChevronDown, CircleDotDashed, Lock, LockOpen, Plus, X } from "lucide-preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Shown } from "upright-openseadragon";
import { dialog, panel } from "../state/chrome";
import { askedForPixelSize } from "../state/preferences";
import { MOST_PANES } from "../state/route";
import { blockName, levelName, pieceName, sectionName, stainName } from "../state/tray";
import { angleText } from "../ui/angles";
import { Badge, Button, Spinner } from "../ui/controls";
import { PieceBadges } from "../ui/PieceBadges";
import { lockHere, matched, setUnlocked } from "./alignment";
import { Cursor, Overview, ScaleBar } from "./Instruments";
import { closePane } from "./layout";
import { watchMarks } from "./marks";
import { setAngle } from "./moves";
import type { Pane } from "./pane";
import { watchPointer } from "./pointer";
import { watchSeen } from "./seen";
import { activate, active, frontIndex, isForeign, isVisible, panes } from "./stage";
import { tool } from "./tools";

const LINK_TITLES = {
  registered: "The same structure is kept in the middle of each pane. Pixels are not warped.",
  "angle only": "Turned upright and centred, but not registered: positions are rough.",
  unlinked: "This pane moves on its own.",
};

function Head({ pane, shown }: { pane: Pane; shown: Shown }) {
  const { slide, section } = shown;
  const index = panes.value.indexOf(pane);
  const several = panes.value.length > 1;
  const [link, unlocked] = [pane.link.value, pane.unlocked.value];
  const toggleNuclei = () => {
    activate(pane);
    pane.nucleiShown.value = !pane.nucleiShown.value;
    if (pane.nucleiShown.value) panel.value = "Nuclei";
  };
  return (
    <div class="pane-head">
      <button
        type="button"
        class="pane-name"
        title="Choose what this pane shows"
        onClick={() => (dialog.value = { name: "picker", pane: index })}
      >
        <strong>{stainName(slide)}</strong>
        <span>{section ? sectionName(section) : "Whole slide"}</span>
        <ChevronDown size={14} aria-hidden />
      </button>
      <div class="pane-place muted">
        <span class="pane-case" title={slide.case}>
          {slide.case}
        </span>
        {[blockName(slide), levelName(slide)].filter(Boolean).map((name) => ` · ${name}`)}
        {!pane.loaded.value && !pane.trouble.value && <Spinner />}
        {several && (
          <Badge
            tone={link === "registered" ? "good" : link === "angle only" ? "warn" : undefined}
            title={LINK_TITLES[link]}
          >
            {link}
          </Badge>
        )}
      </div>
      <div class="pane-buttons">
        {several && !isForeign(pane) && section && (index > 0 || unlocked) && (
          <Button
            name={unlocked ? "Relock" : "Unlock"}
            icon={unlocked ? LockOpen : Lock}
            bare
            shortcut="L"
            onClick={() => setUnlocked([pane], !unlocked)}
          />
        )}
        {several && (
          <Button
            name={`Nuclei in ${stainName(slide)}`}
            icon={CircleDotDashed}
            bare
            pressed={pane.nucleiShown.value}
            onClick={toggleNuclei}
          />
        )}
        {several && (
          <Button name={`Close ${stainName(slide)}`} icon={X} bare onClick={() => closePane(index)} />
        )}
        {index === panes.value.length - 1 && index + 1 < MOST_PANES && (
          <Button
            name="Add a pane"
            icon={Plus}
            bare
            onClick={() => (dialog.value = { name: "picker", pane: index + 1 })}
          />
        )}
      </div>
    </div>
  );
}

/** What is doubtful about this pane, each with what can be done about it. */
function Flags({ pane, shown }: { pane: Pane; shown: Shown }) {
  const { slide, section } = shown;
  const first = panes.value[0];
  const unsure = section?.angle_source === "scanned" && !section.fragment;
  const stranger = pane.link.value === "angle only" && pane !== first && !matched(first?.shown.value, shown);
  const asked = () => {
    askedForPixelSize.value = [...askedForPixelSize.value, slide.id];
  };
  return (
    <div class="flags">
      {section && <PieceBadges section={{ ...section, angle_source: "model" }} />}
      {stranger && section?.match !== "unmatched" && section?.match !== "pending" && (
        <Badge tone="warn">not the matching section</Badge>
      )}
      {unsure && (
        <span class="flag">
          Unsure which way is up; shown as scanned.
          <Button name={`Try ${angleText(section.angle)}`} onClick={() => setAngle(section.angle, pane)} />
        </span>
      )}
      {!section && slide.status === "pending" && (
        <span class="flag">
          <Spinner /> Finding sections…
        </span>
      )}
      {!section && slide.reason && <span class="flag">{slide.reason}</span>}
      {slide.mpp === null && !askedForPixelSize.value.includes(slide.id) && (
        <span class="flag">
          This slide does not state its pixel size, which millimetres and nuclei need.
          <Button
            name="Enter it"
            onClick={() => {
              asked();
              dialog.value = { name: "slide", slide };
            }}
          />
          <Button name="Not now" look="quiet" onClick={asked} />
        </span>
      )}
      {pane.unlocked.value && pane !== first && section && (
        <span class="flag">
          Drag it into place, then
          <Button name="Lock here" shortcut="Shift+L" onClick={() => lockHere(pane)} />
        </span>
      )}
      {pane.trouble.value && (
        <span class="flag problem" role="alert">
          {pane.trouble.value}
          <Button name="Try again" onClick={() => pane.reload()} />
        </span>
      )}
    </div>
  );
}

export function PaneView({ pane }: { pane: Pane }) {
  const body = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    body.current?.prepend(pane.element);
    watchPointer(pane);
    pane.own(watchMarks(pane));
    pane.own(watchSeen(pane));
  }, [pane]);
  const shown = pane.shown.value;
  const index = panes.value.indexOf(pane);
  const states = {
    pane: true,
    active: pane === active.value,
    front: index === frontIndex.value,
    covered: !isVisible(pane),
    drawing: tool.value !== null,
  };
  return (
    <section
      class={Object.entries(states)
        .flatMap(([name, on]) => (on ? name : []))
        .join(" ")}
      aria-label={`Pane ${index + 1}: ${shown ? pieceName(shown) : "empty"}`}
      data-loaded={pane.loaded.value}
    >
      {shown && <Head pane={pane} shown={shown} />}
      <div class="pane-body" ref={body}>
        {shown && (
          <>
            <div class="pane-top">
              {isForeign(pane) && <div class="foreign">Another case: {shown.slide.case}</div>}
              <Flags pane={pane} shown={shown} />
            </div>
            <ScaleBar pane={pane} slide={shown.slide} />
            {pane === active.value && <Overview pane={pane} shown={shown} />}
            <Cursor pane={pane} />
          </>
        )}
      </div>
    </section>
  );
}
