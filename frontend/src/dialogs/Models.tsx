import { useEffect, useState } from "preact/hooks";
import type { Job } from "upright-openseadragon";
import { server, track } from "../state/connection";
import type { Model } from "../state/types";
import { Badge, Button, Dialog, Waiting } from "../ui/controls";
import { useAnswer } from "../ui/fetching";
import { Jobs } from "../ui/Jobs";

const TITLES = { orientation: "Which way is up", nuclei: "Nuclei" };

type Act = (method: string, path: string, body?: object) => void;

function Row({ model, act }: { model: Model; act: Act }) {
  const { name, installed, built_in, source, size_bytes, licence, timing, passed, self_test } = model;
  const path = `api/models/${encodeURIComponent(name)}`;
  const size = size_bytes && `${(size_bytes / 1e6).toFixed(size_bytes < 1e7 ? 1 : 0)} MB`;
  return (
    <li>
      <div>
        <strong>{name}</strong> {model.default && <Badge tone="good">in use</Badge>}{" "}
        {passed === false && <Badge tone="warn">failed its self-test</Badge>}
        <p class="small muted">{[source, size, licence].filter(Boolean).join(" · ")}</p>
        {(timing || self_test) && (
          <p class="small">{[...new Set([self_test, timing])].filter(Boolean).join(" · ")}</p>
        )}
      </div>
      {!installed && <Button name="Download" onClick={() => act("POST", `${path}/pull`)} />}
      {installed && !model.default && passed !== false && (
        <Button name="Use" onClick={() => act("PUT", `${path}/default`)} />
      )}
      {installed && !built_in && <Button name="Remove" onClick={() => act("DELETE", path)} />}
    </li>
  );
}

export function Models() {
  const [round, setRound] = useState(0);
  const [refusal, setRefusal] = useState("");
  const [folder, setFolder] = useState("");
  const { answer, problem } = useAnswer((stop) => server.get<Model[]>("api/models", stop), [round]);
  const refresh = () => setRound((old) => old + 1);
  useEffect(
    () =>
      server.channel.listen((event) => {
        if (event.type === "models") refresh();
        if (event.type === "job" && event.job.state === "failed") setRefusal(event.job.message ?? "");
      }),
    [],
  );
  const act: Act = (method, path, body = {}) => {
    setRefusal("");
    server
      .send<Job>(method, path, body)
      .then((job) => (method === "POST" ? track(job) : refresh()))
      .catch((error: Error) => setRefusal(error.message));
  };
  return (
    <Dialog title="Models" wide>
      <p class="muted">
        The built-in models work offline. A download is the only time that Upright reaches outside this
        machine.
      </p>
      {!answer && !problem && <Waiting>Listing the models…</Waiting>}
      <div class="models">
        {answer &&
          Object.entries(TITLES).map(([kind, title]) => (
            <section key={kind}>
              <h3>{title}</h3>
              <ul>
                {answer
                  .filter((model) => model.kind === kind)
                  .map((model) => (
                    <Row key={model.name} model={model} act={act} />
                  ))}
              </ul>
            </section>
          ))}
      </div>
      <Jobs />
      {(refusal || problem) && (
        <p class="problem" role="alert">
          {refusal || problem}
        </p>
      )}
      <div class="row">
        <input
          type="text"
          class="spacer"
          aria-label="Model folder"
          placeholder="A model's folder on the server's machine"
          value={folder}
          onInput={(event) => setFolder(event.currentTarget.value)}
        />
        <Button
          name="Add"
          disabled={!folder.trim()}
          onClick={() => act("POST", "api/models", { path: folder.trim() })}
        />
      </div>
    </Dialog>
  );
}
