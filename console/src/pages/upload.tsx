// Putting files in, and seeing what has come of each.

import { useCallback, useRef, useState } from "preact/hooks";
import { get, post, Refusal, session } from "../api";
import { counted, sum, text } from "../format";
import { useActing, useRepeated } from "../hooks";
import { rule } from "../review/ruling";
import { useStore } from "../store";
import type { RowPage } from "../types";
import { ActButton, Badge, Table, Title } from "../ui";
import {
  add,
  type Chosen,
  droppedIn,
  forget,
  isUnsent,
  MOST_FILES,
  type Transfer,
  textColumn,
  transfers,
  tryAgain,
} from "../uploading";

const MOST_LISTED = 200;
const LOOK_EVERY = 1_000;

interface Progress {
  statuses: Record<number, string>;
  errors: Record<number, string>;
  drafting: number;
}

export function Upload() {
  const all = useStore(transfers);
  const progress = useProgress();
  const problemOf = (one: Transfer) =>
    one.failure ??
    progress.errors[one.outcome?.row ?? 0] ??
    (one.outcome?.row ? null : one.outcome?.problem);
  const listed = [...all.filter(problemOf), ...all.filter((one) => !problemOf(one)).reverse()];
  return (
    <>
      <Title>Upload</Title>
      <DropZone />
      {all.length > 0 && (
        <>
          <Summary all={all} progress={progress} problems={all.filter(problemOf).length} />
          <Table
            header={["File", "State", "Note"]}
            rows={listed.slice(0, MOST_LISTED).map((one) => ({
              key: one.key,
              cells: [
                <FileName key="name" transfer={one} />,
                <State key="state" transfer={one} progress={progress} />,
                <Note key="note" transfer={one} problem={problemOf(one)} />,
              ],
            }))}
          />
          {listed.length > MOST_LISTED && (
            <p class="muted">And {counted(listed.length - MOST_LISTED, "more file")}.</p>
          )}
        </>
      )}
    </>
  );
}

function useProgress(): Progress {
  const [progress, setProgress] = useState<Progress>({ statuses: {}, errors: {}, drafting: 0 });
  const look = useCallback(async () => {
    const rows = transfers.get().flatMap((one) => one.outcome?.row ?? []);
    const body = { rows: rows.slice(-MOST_FILES) };
    const found = await post<Progress>("pages/uploads/progress", body).catch(() => null);
    if (found) setProgress(found);
  }, []);
  useRepeated(look, LOOK_EVERY);
  return progress;
}

function DropZone() {
  const files = useRef<HTMLInputElement>(null);
  const folder = useRef<HTMLInputElement>(null);
  const [isOver, setOver] = useState(false);
  const [, run] = useActing();
  const column = useStore(textColumn);
  const megabytes = (session.get()?.file_bytes ?? 0) / 1e6;
  const take = (chosen: Chosen[]) => {
    if (chosen.length > MOST_FILES) {
      throw new Refusal(
        `That is over ${counted(MOST_FILES, "file")}. Upload them in parts.`,
        "page",
      );
    }
    add(chosen);
  };
  const choose = (event: Event) => {
    const input = event.currentTarget as HTMLInputElement;
    const chosen = [...(input.files ?? [])].map((file) => ({
      name: file.webkitRelativePath || file.name,
      file,
    }));
    input.value = "";
    run(async () => take(chosen));
  };
  const hover = (event: DragEvent) => {
    event.preventDefault();
    setOver(event.type === "dragover");
  };
  const drop = (event: DragEvent) => {
    hover(event);
    const data = event.dataTransfer;
    if (data) run(async () => take(await droppedIn(data)));
  };
  return (
    <section
      class={isOver ? "empty drop over" : "empty drop"}
      aria-label="Drop files here"
      onDragOver={hover}
      onDragLeave={hover}
      onDrop={drop}
    >
      <p>Drop files or folders here.</p>
      <div class="bar centred">
        <button type="button" class="primary" onClick={() => files.current?.click()}>
          Choose files
        </button>
        <button type="button" onClick={() => folder.current?.click()}>
          Choose a folder
        </button>
      </div>
      <input ref={files} type="file" name="files" multiple hidden onChange={choose} />
      <input
        ref={folder}
        type="file"
        name="folder"
        hidden
        onChange={choose}
        {...{ webkitdirectory: true }}
      />
      <p>
        PDFs, scans, photos, e-mails, Word and Excel files and text, of up to {megabytes} MB each.
        Each is one row.
      </p>
      <label>
        In a table (CSV, TSV, JSON Lines or Excel), each line is a row, with its text in the column{" "}
        <input
          size={10}
          value={column}
          onInput={(event) => textColumn.set(event.currentTarget.value)}
        />
      </label>
    </section>
  );
}

function Summary({
  all,
  progress,
  problems,
}: {
  all: Transfer[];
  progress: Progress;
  problems: number;
}) {
  const sent = all.filter((one) => one.outcome).length;
  const rows = Math.max(sum(all.map((one) => one.outcome?.rows ?? 0)), progress.drafting);
  const going = all.filter((one) => !one.failure);
  return (
    <div class="card summary">
      <label>
        Sent {sent.toLocaleString()} of {counted(all.length, "file")}
        <progress
          max={sum(going.map((one) => one.file.size)) || 1}
          value={sum(going.map((one) => one.sentBytes))}
        />
      </label>
      <label>
        Drafted {(rows - progress.drafting).toLocaleString()} of {counted(rows, "row")}
        <progress max={rows || 1} value={rows - progress.drafting} />
      </label>
      <div class="bar">
        <a class="button primary" href="#/review">
          Start the review
        </a>
        {all.some((one) => one.failure) && (
          <button type="button" onClick={tryAgain}>
            Send the failed ones again
          </button>
        )}
        {problems > 0 && <span class="badge bad">{problems} failed</span>}
      </div>
    </div>
  );
}

function FileName({ transfer }: { transfer: Transfer }) {
  const name = text(transfer.outcome?.name ?? transfer.name);
  const row = transfer.outcome?.row;
  return row ? <a href={`#/rows/${row}`}>{name}</a> : name;
}

function State({ transfer, progress }: { transfer: Transfer; progress: Progress }) {
  const { outcome, file, sentBytes } = transfer;
  if (isUnsent(transfer))
    return <progress aria-label="Sent" max={file.size || 1} value={sentBytes} />;
  if (outcome === null) return <Badge word="not sent" as="bad" />;
  if (outcome.row === null) return <Badge word={outcome.state} />;
  if (progress.errors[outcome.row]) return <Badge word="unreadable" />;
  const status = progress.statuses[outcome.row] ?? "unfinished";
  return <Badge word={status === "unfinished" ? "drafting" : status} />;
}

function Note({ transfer, problem }: { transfer: Transfer; problem?: string | null }) {
  const [isBusy, run] = useActing();
  const { outcome } = transfer;
  const row = outcome?.row;
  const dismiss = async () => {
    const page = await get<RowPage>(`pages/rows/${row}`);
    if (page.row.why === "reviewed") throw new Refusal("It has been reviewed since.", "page");
    await rule(page.row, { act: "dismiss", filled: null });
  };
  if (problem) {
    return (
      <div>
        {text(problem)}
        <div class="bar">
          {row && (
            <a class="button" href={`#/rows/${row}`}>
              Type it in
            </a>
          )}
          <ActButton isBusy={isBusy} onAct={() => forget(transfer.key)}>
            Skip
          </ActButton>
          {row && (
            <ActButton isBusy={isBusy} onAct={() => run(dismiss)}>
              Dismiss
            </ActButton>
          )}
        </div>
      </div>
    );
  }
  if (outcome?.state === "known") return <>It was here already.</>;
  if (outcome?.state === "ignored") return <>A hidden or temporary file.</>;
  if (outcome && outcome.name !== transfer.name) return <>Another file had its name.</>;
  return outcome?.row === null ? counted(outcome.rows, "row") : null;
}
