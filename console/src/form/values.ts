// A form's value is the answer itself, with text wherever a person has typed.

import { stringify } from "lossless-json";
import { isObject } from "../format";
import type { Field, Json } from "../types";

export type Path = (string | number)[];

/** As the gateway writes a path. */
export function pathKey(path: Path): string {
  return path.join(".");
}

export function valueAt(whole: Json | undefined, path: Path): Json {
  let value = whole;
  for (const step of path) {
    if (Array.isArray(value)) value = value[Number(step)];
    else value = isObject(value) && Object.hasOwn(value, step) ? value[step] : null;
  }
  return value ?? null;
}

export function withValue(whole: Json, path: Path, value: Json): Json {
  const [step, ...rest] = path;
  if (step === undefined) return value;
  const inner = withValue(valueAt(whole, [step]), rest, value);
  if (typeof step === "string") return { ...(isObject(whole) ? whole : {}), [step]: inner };
  const items = Array.isArray(whole) ? [...whole] : [];
  items[step] = inner;
  return items;
}

/** What has no shape of its own is edited as JSON, so it starts as that. */
export function forEditing(value: Json, field: Field): Json {
  const { item } = field;
  if (value === null) return null;
  if (field.kind === "json") return exactly(value);
  if (item) return Array.isArray(value) ? value.map((one) => forEditing(one, item)) : [];
  if (field.kind !== "object") return value;
  if (!isObject(value)) return null;
  const parts = field.fields.map((part) => [
    part.name,
    forEditing(valueAt(value, [part.name]), part),
  ]);
  return { ...value, ...Object.fromEntries(parts) };
}

export function optionsOf(field: Field): Json[] {
  return field.kind === "boolean" ? [true, false] : field.options;
}

/** A single value as its input shows it. */
export function shown(value: Json, field: Field): string {
  if (value === null) return "";
  if (typeof value === "string") return value;
  if (typeof value === "boolean" && field.kind === "boolean") return value ? "yes" : "no";
  const digits = exactly(value);
  return field.kind === "money" && /\.\d$/.test(digits) ? `${digits}0` : digits;
}

/** What typed text stands for: an option, if it names one. */
export function fromText(typed: string, field: Field): Json {
  return optionsOf(field).find((option) => shown(option, field) === typed) ?? typed;
}

export function exactly(value: Json): string {
  return stringify(value) ?? "";
}
