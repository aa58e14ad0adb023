// What is said around a row's fields: its history, and a change that someone else has made.

import { download, may } from "../api";
import { isObject, text, textOrDash, when } from "../format";
import { useActing } from "../hooks";
import { Changes } from "../pages/history";
import type { RowPage, RowView } from "../types";
import { More, Pairs } from "../ui";
import { KeysHelp } from "./keys";

export function AboutTheRow({ page }: { page: RowPage }) {
  const { row, file } = page;
  const [, run] = useActing();
  return (
    <div class="about">
      {row.duplicate_of && (
        <p class="muted">It has the same content as {text(row.duplicate_of)}.</p>
      )}
      <Pairs
        entries={Object.entries(row.columns).map(([name, cell]) => [name, textOrDash(cell)])}
      />
      <ul class="acts">
        {row.acts.map((act) => (
          <li key={act.id} class={act.undone ? "undone" : undefined}>
            <b>{text(act.user ?? "Someone")}</b> {act.act} <span class="muted">{when(act.at)}</span>
            {act.undone && " (undone)"}
            <Changes act={act} />
          </li>
        ))}
      </ul>
      <p class="links">
        {row.request && <a href={`#/requests/${row.request}`}>Drafts and checks</a>}
        <a href={`#/history?row=${row.number}`}>History</a>
        {file && (
          <button
            type="button"
            class="link"
            onClick={() => run(() => download(`pages/requests/${row.request}/file`, file))}
          >
            Download the file
          </button>
        )}
      </p>
      {may("reviewer") && <KeysHelp />}
    </div>
  );
}

interface ConflictProps {
  theirs: RowView;
  onTakeTheirs: () => void;
  onKeepMine: () => void;
  onGoOn?: () => void;
}

export function Conflict({ theirs, onTakeTheirs, onKeepMine, onGoOn }: ConflictProps) {
  const [act] = theirs.acts;
  const { answer } = theirs;
  const entries = isObject(answer) ? Object.entries(answer) : [["answer", answer] as const];
  return (
    <div class="callout warn conflict" role="alert">
      <p>
        Since you opened this row, <b>{text(act?.user ?? "someone")}</b> {act?.act ?? "changed"} it.
        Nothing of yours is saved until you choose.
      </p>
      {act?.changes.length ? (
        <Changes act={act} />
      ) : (
        <More title="Its answer now">
          <Pairs entries={entries.map(([name, value]) => [name, textOrDash(value)])} />
        </More>
      )}
      <div class="bar">
        <button type="button" onClick={onTakeTheirs}>
          Show theirs
        </button>
        <button type="button" onClick={onKeepMine}>
          Keep mine on screen
        </button>
        {onGoOn && (
          <button type="button" onClick={onGoOn}>
            Next row
          </button>
        )}
      </div>
    </div>
  );
}
