// The inputs for a schema's fields, with a table for a list of objects.

import { useState } from "preact/hooks";
import { pathInWords, short, text } from "../format";
import type { Field, Json, Rival } from "../types";
import { forEditing, fromText, optionsOf, type Path, pathKey, shown, valueAt } from "./values";

const MOST_OFFERED = 8;
const WRAPPING: Field["kind"][] = ["text", "name", "json"];
const HINTS: Partial<Record<Field["kind"], string>> = { date: "YYYY-MM-DD", json: "JSON, or text" };

export interface FormState {
  whole: Json;
  isReadOnly: boolean;
  /** The path of a field that was refused. */
  invalid: string | null;
  onChange: (path: Path, value: Json) => void;
  onFocus?: (path: Path, field: Field) => void;
  onEnter: (input: HTMLElement) => void;
}

interface InputProps {
  field: Field;
  path: Path;
  form: FormState;
  rivals?: Rival[];
  isInATable?: boolean;
}

export function Input(props: InputProps) {
  if (props.field.kind === "object") return <ObjectInputs {...props} />;
  if (props.field.item) return <ListInputs {...props} item={props.field.item} />;
  return <SingleInput {...props} />;
}

export function inputAt(within: ParentNode | null, key: string): HTMLElement | null {
  const quoted = CSS.escape(key);
  const inside = key ? `[data-path^="${quoted}."]` : "[data-path]";
  return within?.querySelector(`[data-path="${quoted}"], ${inside}`) ?? null;
}

export function FieldName({ field }: { field: Field }) {
  return (
    <span class="name">
      {text(field.name || "answer")}
      {(field.nullable || !field.required) && <span class="muted optional"> optional</span>}
    </span>
  );
}

function ObjectInputs({ field, path, form, rivals }: InputProps) {
  return (
    <div class={path.length ? "inputs nested" : "inputs"}>
      {field.fields.map((part) => (
        <div key={part.name}>
          <FieldName field={part} />
          {part.description && <small class="muted">{text(part.description)}</small>}
          <Input field={part} path={[...path, part.name]} form={form} />
        </div>
      ))}
      {!form.isReadOnly && (
        <WholeRivals field={field} rivals={rivals} onTake={(other) => form.onChange(path, other)} />
      )}
    </div>
  );
}

function ListInputs({ field, item, path, form, rivals }: InputProps & { item: Field }) {
  const value = valueAt(form.whole, path);
  const items = Array.isArray(value) ? value : [];
  const columns = item.kind === "object" ? item.fields : [item];
  const name = pathInWords(pathKey(path)) || "the answer";
  // For each removal or replacement, how to put back what it took away.
  const [losses, setLosses] = useState<((now: Json[]) => Json[])[]>([]);
  const remove = (index: number, event: MouseEvent) => {
    if (event.detail > 1) return; // the next line has moved under the pointer
    setLosses([...losses, (now) => now.toSpliced(index, 0, items[index] ?? null)]);
    change(items.toSpliced(index, 1), event, index);
  };
  const replace = (other: Json) => {
    setLosses([...losses, () => items]);
    form.onChange(path, other);
  };
  const putBack = (event: Event) => {
    setLosses(losses.slice(0, -1));
    change(losses.at(-1)?.(items) ?? items, event, 0);
  };
  const change = (changed: Json[], event: Event, focusOn: number) => {
    const list = (event.currentTarget as HTMLElement).closest(".list");
    form.onChange(path, changed);
    requestAnimationFrame(() => {
      const next = inputAt(list, pathKey([...path, focusOn]));
      (next ?? list?.querySelector<HTMLElement>(":scope > .add"))?.focus();
    });
  };
  return (
    <div class="list">
      {items.length > 0 && (
        <div class="scroller">
          <table class="items">
            <thead>
              <tr>
                {columns.map((column) => (
                  <th key={column.name} scope="col" class={column.kind}>
                    {text(column.name)}
                  </th>
                ))}
                <td />
              </tr>
            </thead>
            <tbody>
              {[...items.keys()].map((index) => (
                <tr key={index}>
                  {columns.map((column) => (
                    <td key={column.name} class={column.kind}>
                      <Input
                        field={column}
                        path={column === item ? [...path, index] : [...path, index, column.name]}
                        form={form}
                        isInATable
                      />
                    </td>
                  ))}
                  <td class="ends">
                    {!form.isReadOnly && (
                      <>
                        <button
                          type="button"
                          class="quiet"
                          title="Insert a line above"
                          aria-label={`Insert a line above ${name} ${index + 1}`}
                          onClick={(event) => change(items.toSpliced(index, 0, null), event, index)}
                        >
                          +
                        </button>
                        <button
                          type="button"
                          class="quiet"
                          title="Remove this line"
                          aria-label={`Remove ${name} ${index + 1}`}
                          onClick={(event) => remove(index, event)}
                        >
                          ×
                        </button>
                      </>
                    )}
                  </td>
                </tr>
              ))}
            </tbody>
          </table>
        </div>
      )}
      {!form.isReadOnly && (
        <button
          type="button"
          class="add"
          aria-label={`Add a line to ${name}`}
          onClick={(event) => change([...items, null], event, items.length)}
        >
          Add a line
        </button>
      )}{" "}
      {losses.length > 0 && (
        <button type="button" class="add" onClick={putBack}>
          Put back what was removed
        </button>
      )}
      {!form.isReadOnly && <WholeRivals field={field} rivals={rivals} onTake={replace} />}
    </div>
  );
}

interface RivalsProps {
  field: Field;
  rivals?: Rival[];
  onTake: (value: Json) => void;
}

function WholeRivals({ field, rivals = [], onTake }: RivalsProps) {
  if (rivals.length === 0) return null;
  const label = (value: Json) =>
    Array.isArray(value) ? `${value.length}: ${value.map((one) => short(one)).join("; ")}` : value;
  return (
    <div class="rivals">
      {rivals.map((rival) => (
        <button
          key={text(rival.value)}
          type="button"
          onClick={() => onTake(forEditing(rival.value, field))}
        >
          {short(label(rival.value), 80)} <small>{rival.voices.join(", ")}</small>
        </button>
      ))}
    </div>
  );
}

/** Up and Down go through what is offered: other voices' values, or the options that match. */
function SingleInput({ field, path, form, rivals = [], isInATable }: InputProps) {
  const [sought, setSought] = useState<string | null>(null);
  const [hasFocus, setFocus] = useState(false);
  const value = valueAt(form.whole, path);
  const current = shown(value, field);
  const key = pathKey(path);
  const offered = form.isReadOnly ? [] : offers(field, rivals, sought);
  const place = offered.findIndex((one) => shown(one.value, field) === current);

  const type = (event: Event) => {
    const typed = (event.currentTarget as HTMLInputElement).value;
    setSought(typed);
    form.onChange(path, fromText(typed, field));
  };
  const press = (event: KeyboardEvent) => {
    if (event.isComposing || event.ctrlKey || event.metaKey || event.altKey || event.shiftKey)
      return;
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && offered.length > 0 && !current.includes("\n")) {
      event.preventDefault();
      const next = offered.at((Math.max(place, -Math.max(step, 0)) + step) % offered.length);
      form.onChange(path, next?.value ?? null);
    }
    if (event.key !== "Enter") return;
    event.preventDefault();
    if (event.repeat) return;
    const completion = optionsOf(field).length > 0 && current && place < 0 && sought && offered[0];
    if (completion) form.onChange(path, completion.value);
    else form.onEnter(event.currentTarget as HTMLElement);
  };
  const focus = (event: FocusEvent) => {
    setFocus(true);
    if (field.kind !== "json" && !current.includes("\n")) {
      (event.currentTarget as HTMLInputElement).select();
    }
    form.onFocus?.(path, field);
  };
  const shared = {
    value: current,
    class: field.kind,
    placeholder: form.isReadOnly ? undefined : HINTS[field.kind],
    readOnly: form.isReadOnly,
    spellcheck: false,
    autocomplete: "off",
    "data-path": key,
    "aria-label": pathInWords(key) || "answer",
    "aria-invalid": form.invalid === key,
    onInput: type,
    onKeyDown: press,
    onFocus: focus,
    onBlur: () => setFocus(false),
  };
  const isNumeric = ["money", "number", "integer"].includes(field.kind);
  return (
    <>
      {WRAPPING.includes(field.kind) ? (
        <textarea rows={current.split("\n").length} {...shared} />
      ) : (
        <input type="text" inputMode={isNumeric ? "decimal" : undefined} {...shared} />
      )}
      {offered.length > 0 && (hasFocus || !isInATable) && (
        <div class="rivals">
          {offered.map((one, index) => (
            <button
              key={text(one.value)}
              type="button"
              tabIndex={-1}
              aria-pressed={index === place}
              onMouseDown={(event) => event.preventDefault()}
              onClick={() => form.onChange(path, one.value)}
            >
              {short(shown(one.value, field) || "(none)", 80)}{" "}
              <small>{one.voices.join(", ")}</small>
            </button>
          ))}
        </div>
      )}
    </>
  );
}

function offers(field: Field, rivals: Rival[], sought: string | null): Rival[] {
  const drafted = rivals.map((rival) => ({ ...rival, value: forEditing(rival.value, field) }));
  const options = optionsOf(field);
  if (options.length === 0) return drafted;
  const isNew = (option: Json) => !drafted.some((rival) => text(rival.value) === text(option));
  const all = [...drafted, ...options.filter(isNew).map((value) => ({ value, voices: [] }))];
  if (!sought) return options.length <= MOST_OFFERED || drafted.length === 0 ? few(all) : drafted;
  const words = plain(sought).split(" ");
  const label = (one: Rival) => plain(shown(one.value, field));
  const matching = all.filter((one) => words.every((word) => label(one).includes(word)));
  const isExact = (one: Rival) => Number(label(one) === plain(sought));
  return few(matching.toSorted((one, other) => isExact(other) - isExact(one)));
}

function few(all: Rival[]): Rival[] {
  return all.slice(0, MOST_OFFERED);
}

function plain(words: string): string {
  return words.toLowerCase().replaceAll("_", " ").trim();
}
