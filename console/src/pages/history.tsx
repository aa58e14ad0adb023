// Who did what, and when.

import { isObject, pathInWords, text, textOrDash, when, withNames } from "../format";
import { useLive } from "../hooks";
import type { Act, Json } from "../types";
import { Empty, Loading, Table, Title } from "../ui";
import { Older, Search } from "./search";

export function History({ query }: { query: URLSearchParams }) {
  const state = useLive<{ acts: Act[]; before: number | null }>(`pages/history?${query}`);
  const { data } = state;
  return (
    <>
      <Title>History</Title>
      {query.has("row") && (
        <p class="muted">
          Of one row. <a href="#/history">Show all.</a>
        </p>
      )}
      <Search page="history" query={query} searchKey="by" placeholder="A person's name" />
      <Loading state={state} />
      {data?.acts.length === 0 && <Empty>No act is on record.</Empty>}
      {data && data.acts.length > 0 && (
        <Table
          header={["When", "Who", "Did", "To", "What"]}
          rows={data.acts.map((act) => ({
            key: act.id,
            cells: [
              when(act.at),
              text(act.user ?? "(unnamed)"),
              act.undone ? `${act.act} (undone)` : act.act,
              <Subject key="subject" act={act} />,
              <div key="what">
                {act.about && <div class="long">{text(act.about)}</div>}
                <Changes act={act} />
              </div>,
            ],
          }))}
        />
      )}
      {data && <Older page="history" query={query} before={data.before} />}
    </>
  );
}

function Subject({ act }: { act: Act }) {
  if (act.row && act.row_number) return <a href={`#/rows/${act.row_number}`}>{text(act.row)}</a>;
  return act.request ? <a href={`#/requests/${act.request}`}>{act.request}</a> : null;
}

export function Changes({ act }: { act: Act }) {
  return (
    <ul class="changes">
      {act.changes.map(({ field, before, after }) => (
        <li key={field} class="long">
          {field && `${text(pathInWords(field))}: `}
          {before !== null && (
            <>
              <del>{inWords(before)}</del> →{" "}
            </>
          )}
          <ins>{inWords(after)}</ins>
        </li>
      ))}
    </ul>
  );
}

function inWords(value: Json): string {
  return isObject(value) ? withNames(value, Number.POSITIVE_INFINITY) : textOrDash(value);
}
