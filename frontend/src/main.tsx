import { render } from "preact";
import { App } from "./App";
import { watchKeyboard } from "./keyboard";
import { turning } from "./stage/updates";
import { unsavedCount } from "./state/unsaved";
import "./stage/prefetch";
import "./styles/base.css";
import "./styles/bars.css";
import "./styles/controls.css";
import "./styles/pages.css";
import "./styles/tray.css";
import "./styles/summary.css";
import "./styles/rail.css";
import "./styles/stage.css";
import "./styles/overlays.css";
import "./styles/panels.css";
import "./styles/dialogs.css";

watchKeyboard();
addEventListener("beforeunload", (event) => {
  if (turning.value || unsavedCount.value) event.preventDefault();
});
render(<App />, document.getElementById("app") as HTMLElement);
