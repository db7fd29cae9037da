import { annotationsOf } from "../state/annotations";
import { server } from "../state/connection";
import { readable } from "../state/tray";
import type { Case, Summary } from "../state/types";
import { useAnswer } from "../ui/fetching";

export function useSummary(found: Case) {
  const versions = found.slides
    .filter(readable)
    .map(({ id, part }) => [part, annotationsOf(id).map((each) => [each.id, each.revision, each.label])]);
  return useAnswer(
    (stop) => server.get<Summary>(`api/cases/${found.id}/summary`, stop),
    [found.id, versions],
    100,
  );
}

export function GreatestBreslow({ summary }: { summary?: Summary }) {
  if (!summary?.breslow.length) return null;
  return (
    <section>
      <h2>Greatest thickness</h2>
      {summary.breslow.map(({ part, annotation }) => (
        <p key={annotation.id}>
          {part && <span class="muted">Part {part}: </span>}
          <strong>{annotation.label}</strong>
        </p>
      ))}
    </section>
  );
}
