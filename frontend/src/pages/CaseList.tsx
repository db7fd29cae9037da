import { signal } from "@preact/signals";
import { Search } from "lucide-preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { server } from "../state/connection";
import { go } from "../state/navigation";
import { complain } from "../state/notices";
import { formatRoute } from "../state/route";
import type { CaseListing } from "../state/types";
import { Button, Empty, Synthetic, Waiting } from "../ui/controls";
import { useAnswer } from "../ui/fetching";

const PAGE_SIZE = 60;
const LOOK_AGAIN_MS = 5000;
const MOST_STAINS = 6;

// Kept while a case is open, but out of the address, since it may be a patient's name.
const search = signal({ text: "", offset: 0 });

export function useCases(text: string, offset: number, limit: number, round = 0) {
  const path = `api/cases?${new URLSearchParams({ q: text, offset: String(offset), limit: String(limit) })}`;
  return useAnswer(
    (stop) => server.get<{ total: number; cases: CaseListing[] }>(path, stop),
    [path, round],
    80,
  );
}

function Card({ listing }: { listing: CaseListing }) {
  const { id, name, synthetic, slide_count, stains } = listing;
  const [broken, setBroken] = useState(false);
  return (
    <li>
      <a class="case-card" href={formatRoute({ page: "tray", caseId: id })}>
        <span class="glass">
          {broken ? (
            "No picture"
          ) : (
            <img
              src={`api/cases/${id}/thumbnail.jpg`}
              alt=""
              loading="lazy"
              onError={() => setBroken(true)}
            />
          )}
        </span>
        <span class="case-name">
          <strong title={name}>{name}</strong>
          {synthetic && <Synthetic />}
          <span class="muted">{slide_count === 1 ? "1 slide" : `${slide_count} slides`}</span>
        </span>
        <span class="stains">
          {stains.slice(0, MOST_STAINS).map((stain) => (
            <span key={stain} class="badge">
              {stain}
            </span>
          ))}
          {stains.length > MOST_STAINS && <span class="badge">+{stains.length - MOST_STAINS}</span>}
        </span>
      </a>
    </li>
  );
}

export function CaseList() {
  const { text, offset } = search.value;
  const [round, setRound] = useState(0);
  const { answer, problem, stale } = useCases(text, offset, PAGE_SIZE, round);
  const input = useRef<HTMLInputElement>(null);
  useEffect(() => input.current?.select(), []);
  useEffect(() => {
    const timer = stale ? undefined : setTimeout(() => setRound(round + 1), LOOK_AGAIN_MS);
    return () => clearTimeout(timer);
  }, [stale, round]);

  const openFirst = async (event: Event) => {
    event.preventDefault();
    const query = new URLSearchParams({ q: text, limit: "1" });
    const [first] = (await server.get<{ cases: CaseListing[] }>(`api/cases?${query}`)).cases;
    if (first) go({ page: "tray", caseId: first.id });
  };
  const turnPage = (by: number) => {
    search.value = { text, offset: offset + by * PAGE_SIZE };
  };
  const total = answer?.total ?? 0;
  return (
    <div class="page">
      <div class="page-head">
        <form class="search" onSubmit={(event) => openFirst(event).catch(complain)}>
          <Search size={16} aria-hidden />
          <input
            ref={input}
            type="search"
            aria-label="Search cases"
            placeholder="Search by case, file or stain"
            value={text}
            onInput={(event) => (search.value = { text: event.currentTarget.value, offset: 0 })}
          />
        </form>
        <span class="muted" role="status">
          {total > PAGE_SIZE && `${offset + 1}–${Math.min(total, offset + PAGE_SIZE)} of `}
          {answer && `${total.toLocaleString("en")} ${total === 1 ? "case" : "cases"}`}
        </span>
        {(total > PAGE_SIZE || offset > 0) && (
          <>
            <Button name="Previous" disabled={offset === 0} onClick={() => turnPage(-1)} />
            <Button name="Next" disabled={offset + PAGE_SIZE >= total} onClick={() => turnPage(1)} />
          </>
        )}
      </div>
      {problem && <Empty title="The cases cannot be listed">{problem} This page keeps trying.</Empty>}
      {!answer && !problem && <Waiting>Looking for slides…</Waiting>}
      {answer?.total === 0 &&
        (text ? (
          <Empty title="No case matches">Try fewer letters, or a stain's name.</Empty>
        ) : (
          <Empty title="No slides here yet">
            Copy slides into the served folder. They appear here by themselves.
          </Empty>
        ))}
      <ul class="case-grid">
        {answer?.cases.map((listing) => (
          <Card key={listing.id} listing={listing} />
        ))}
      </ul>
    </div>
  );
}
