import { X } from "lucide-preact";
import { jobs, server } from "../state/connection";
import { downloads } from "../state/downloads";
import { complain } from "../state/notices";
import { Button, Spinner } from "./controls";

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
