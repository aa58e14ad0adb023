// The table of the job's rows, with their settled answers, and its downloads.

import { useState } from "preact/hooks";
import { download, may, session } from "../api";
import { valueAt } from "../form/values";
import { counted, short, text } from "../format";
import { changed, useActing, useLive } from "../hooks";
import type { Json, JsonObject } from "../types";
import { Badge, Empty, Loading, Table, Title } from "../ui";
import { Search } from "./search";

const LOOK_EVERY = 4_000;
const MOST_OTHER_COLUMNS = 4;

interface Line {
  number: number;
  id: string | null;
  status: string;
  answer: Json;
  error: string | null;
  text: string;
  reviewed_by: string | null;
  grounds: string | null;
  columns: JsonObject;
}

interface RowsPage {
  rows: Line[];
  count: number;
  page_size: number;
  fields: string[];
  statuses: Record<string, number>;
  origins: string[];
}

export function Rows({ query }: { query: URLSearchParams }) {
  const state = useLive<RowsPage>(`pages/rows?${query}`, LOOK_EVERY);
  const { data } = state;
  const statuses = Object.entries(data?.statuses ?? {}).filter(([status]) => status !== "taught");
  const filters = [
    {
      key: "status",
      label: "Status",
      options: statuses.map(([value, count]) => ({
        value,
        label: `${value} (${count.toLocaleString()})`,
      })),
    },
    {
      key: "origin",
      label: "Input",
      options: (data?.origins ?? []).map((value) => ({ value, label: value })),
    },
  ];
  return (
    <div class="broad">
      <div class="title">
        <Title>Rows</Title>
        {data && data.count > 0 && <Downloads query={query} />}
      </div>
      <Search
        page="rows"
        query={query}
        placeholder="Search documents, answers and ids"
        filters={filters}
      />
      <Loading state={state} />
      {data?.count === 0 && (
        <Empty>
          {statuses.length > 0 ? "No row matches." : "There are no rows yet. "}
          {statuses.length === 0 && may("reviewer") && <a href="#/upload">Upload some files.</a>}
        </Empty>
      )}
      {data && data.count > 0 && (
        <>
          <Lines page={data} />
          <Pager page={data} query={query} />
        </>
      )}
    </div>
  );
}

function Lines({ page }: { page: RowsPage }) {
  const { rows, fields } = page;
  const others = [...new Set(rows.flatMap((row) => Object.keys(row.columns)))].slice(
    0,
    MOST_OTHER_COLUMNS,
  );
  const paths = fields.length > 0 ? fields.map((name) => [name]) : [[]];
  const header = [
    "Row",
    "Status",
    ...(fields.length > 0 ? fields : ["Answer"]),
    ...others,
    "Settled by",
  ];
  return (
    <Table
      header={header.map((name) => text(name))}
      rows={rows.map((row) => ({
        key: row.number,
        cells: [
          <a key="name" href={`#/rows/${row.number}`}>
            {row.id && text(row.id)}
            {(!row.id || fields.length === 0) && <small>{text(row.text)}</small>}
          </a>,
          <span key="status" title={row.error ?? undefined}>
            <Badge word={row.status} />
          </span>,
          ...paths.map((path) => cell(valueAt(row.answer, path))),
          ...others.map((name) => cell(valueAt(row.columns, [name]))),
          settledBy(row),
        ],
      }))}
    />
  );
}

function cell(value: Json): string {
  if (Array.isArray(value)) return counted(value.length, "line");
  return value === null ? "–" : short(value, 70);
}

function settledBy(row: Line): string {
  if (row.status !== "accepted") return text(row.reviewed_by ?? "–");
  if (row.grounds === null) return "its voices";
  return row.grounds === "audit" ? "an audit" : "an earlier audit";
}

function Pager({ page, query }: { page: RowsPage; query: URLSearchParams }) {
  const offset = Number(query.get("offset"));
  const last = offset + page.rows.length;
  const link = (to: number) => `#/rows?${changed(query, { offset: to > 0 ? String(to) : "" })}`;
  return (
    <p class="pager">
      <span class="muted">
        {(offset + 1).toLocaleString()} to {last.toLocaleString()} of {counted(page.count, "row")}
      </span>
      {offset > 0 && <a href={link(offset - page.page_size)}>← Newer</a>}
      {last < page.count && <a href={link(last)}>Older →</a>}
    </p>
  );
}

/** Of the rows that the search and the filters leave. */
function Downloads({ query }: { query: URLSearchParams }) {
  const [isSettledOnly, setSettledOnly] = useState(false);
  const [isBusy, run] = useActing();
  const save = (form: string) => {
    const wanted = changed(query, { form, offset: "", settled: String(isSettledOnly) });
    run(() => download(`pages/download?${wanted}`, `${session.get()?.job}.${form}`));
  };
  return (
    <div class="bar">
      {isBusy && <span class="muted">Writing the file…</span>}
      <label>
        <input
          type="checkbox"
          checked={isSettledOnly}
          onChange={() => setSettledOnly(!isSettledOnly)}
        />{" "}
        Only settled rows
      </label>
      <button type="button" class="primary" aria-disabled={isBusy} onClick={() => save("xlsx")}>
        Download .xlsx
      </button>
      <button type="button" aria-disabled={isBusy} onClick={() => save("csv")}>
        Download CSV
      </button>
    </div>
  );
}
