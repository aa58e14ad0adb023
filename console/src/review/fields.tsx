// The fields of a row's answer, the doubtful ones first.

import { FieldName, type FormState, Input } from "../form/inputs";
import { exactly, type Path, pathKey, shown, valueAt } from "../form/values";
import { short, text } from "../format";
import type { Field, FieldNote, Json, Mark, RowView } from "../types";

const NO_NOTE: FieldNote = { doubt: null, urgency: 0, rivals: [] };
const PRINTED: Field["kind"][] = ["name", "identifier", "date", "money"];

/** One field of the answer, or a whole answer that has none. */
export interface Group {
  key: string;
  path: Path;
  field: Field;
  note: FieldNote;
  needsALook: boolean;
}

/** A row that is checked whole keeps the schema's order, so that no field seems to matter less. */
export function groupsOf(row: RowView): Group[] {
  const hasFields = row.form.kind === "object";
  const groups = (hasFields ? row.form.fields : [row.form]).map((field) => {
    const path = hasFields ? [field.name] : [];
    const note = row.notes[field.name] ?? NO_NOTE;
    const needsALook = row.check_whole || row.answer === null || note.doubt !== null;
    return { key: pathKey(path), path, field, note, needsALook };
  });
  if (row.check_whole) return groups;
  return groups.toSorted((one, other) => other.note.urgency - one.note.urgency);
}

interface Props {
  groups: Group[];
  form: FormState;
  original: Json;
  /** Null if it is not known where the values are printed. */
  marks: Mark[] | null;
  focus: Path | null;
  ticked: string[];
  onTick?: (ticked: string[]) => void;
}

export function Fields({ groups, form, original, marks, focus, ticked, onTick }: Props) {
  return (
    <>
      {groups.map(({ key, path, field, note }) => {
        const value = valueAt(form.whole, path);
        const before = valueAt(original, path);
        const isTicked = ticked.includes(key);
        const isChanged = before !== null && exactly(value) !== exactly(before);
        const isUnprinted =
          PRINTED.includes(field.kind) &&
          shown(value, field) !== "" &&
          marks?.every((mark) => mark.path !== key);
        const hasFocus = focus !== null && (path.length === 0 || focus[0] === path[0]);
        const classes = ["field", note.doubt && "doubtful", isTicked && "ticked", hasFocus && "on"];
        return (
          <div key={key} class={classes.filter(Boolean).join(" ")} data-group={key}>
            <div class="caption">
              <FieldName field={field} />
              {note.doubt && <small class="warn">{text(note.doubt)}</small>}
              {onTick && (
                <input
                  type="checkbox"
                  aria-label={`${field.name || "answer"} is checked`}
                  checked={isTicked}
                  onChange={() =>
                    onTick(isTicked ? ticked.filter((one) => one !== key) : [...ticked, key])
                  }
                />
              )}
            </div>
            {field.description && <small class="muted">{text(field.description)}</small>}
            <Input field={field} path={path} form={form} rivals={note.rivals} />
            <small class="muted remarks">
              {isChanged && field.kind !== "list" && `Was ${short(shown(before, field), 60)}. `}
              {isUnprinted && "Not found in the text that was read."}
            </small>
          </div>
        );
      })}
    </>
  );
}
