// Every request, and asking a new one.

import { useState } from "preact/hooks";
import { may, post } from "../api";
import { percent, short, text, when } from "../format";
import { useActing, useLive } from "../hooks";
import type { Json } from "../types";
import { Badge, Empty, Loading, Table, Title } from "../ui";
import { Older, Search } from "./search";

const STATES = "queued running waiting failed cancelled verified agreed unconfirmed disputed";
const FILTERS = [
  {
    key: "state",
    label: "State",
    options: STATES.split(" ").map((value) => ({ value, label: value })),
  },
];

interface Summary {
  request: string;
  id: string | null;
  at: number;
  state: string;
  outcome: string | null;
  answer: Json;
  corrected: boolean;
  confidence: number | null;
  text: string;
}

export function Requests({ query }: { query: URLSearchParams }) {
  const state = useLive<{ requests: Summary[]; before: number | null }>(
    `api/requests?limit=25&${query}`,
  );
  const { data } = state;
  return (
    <>
      <div class="title">
        <Title>Requests</Title>
        {may("operator") && <Asking />}
      </div>
      <Search
        page="requests"
        query={query}
        placeholder="Search inputs, answers and ids"
        filters={FILTERS}
      />
      <Loading state={state} />
      {data?.requests.length === 0 && (
        <Empty>{query.size ? "No request matches." : "There are no requests yet."}</Empty>
      )}
      {data && data.requests.length > 0 && (
        <Table
          header={["Input", "Answer", "Outcome", "Confidence", "Asked"]}
          rows={data.requests.map((summary) => ({
            key: summary.request,
            cells: [
              <a key="input" href={`#/requests/${summary.request}`}>
                {summary.id && <b>{text(summary.id)} </b>}
                {summary.text !== summary.id && short(summary.text, 90)}
              </a>,
              summary.answer === null ? "–" : short(summary.answer, 70),
              <Badge
                key="outcome"
                word={summary.corrected ? "corrected" : (summary.outcome ?? summary.state)}
              />,
              percent(summary.confidence),
              when(summary.at),
            ],
          }))}
        />
      )}
      {data && <Older page="requests" query={query} before={data.before} />}
    </>
  );
}

function Asking() {
  const [typed, setTyped] = useState("");
  const [, run] = useActing();
  const submit = (event: Event) => {
    event.preventDefault();
    run(async () => {
      const { request } = await post<{ request: string }>("api/requests", { text: typed });
      location.hash = `#/requests/${request}`;
    });
  };
  return (
    <form class="bar" onSubmit={submit}>
      <input
        required
        placeholder="Ask something"
        aria-label="A new request"
        value={typed}
        onInput={(event) => setTyped(event.currentTarget.value)}
      />
      <button type="submit" class="primary">
        Ask
      </button>
    </form>
  );
}
