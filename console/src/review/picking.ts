// From a click, a drag or the arrow keys to the words that are meant, and to a field's text.

import { fromText, type Path, shown, valueAt } from "../form/values";
import type { Box, Field, Json, PrintedValue, Span, Word } from "../types";

export interface Picked {
  words: Word[];
  /** The dates and numbers of their sheet. */
  values: PrintedValue[];
  isAdded: boolean;
}

export type Point = [number, number];

const VALUE_KINDS: Partial<Record<Field["kind"], PrintedValue["kind"]>> = {
  date: "date",
  money: "number",
  number: "number",
  integer: "number",
};

export function overlaps(one: Span, other: Span): boolean {
  return one.start < other.end && other.start < one.end;
}

/** A click on any part of a date or an amount takes all of it, and nothing around it. */
export function textFor(picked: Picked, field: Field, whole: Json, path: Path): Json {
  const kind = VALUE_KINDS[field.kind];
  const touched = picked.values.filter(
    (value) => value.kind === kind && picked.words.some((word) => overlaps(word, value)),
  );
  const [only] = touched;
  if (only && touched.length === 1 && !picked.isAdded) return only.text;
  const words = picked.words.map((word) => word.text).join(" ");
  const before = picked.isAdded ? shown(valueAt(whole, path), field) : "";
  const bare = field.kind === "identifier" ? words.replace(/^[#:]+|[.,;:]+$/g, "") : words;
  return fromText(`${before} ${bare}`.trim(), field);
}

export function boxBetween([x1, y1]: Point, [x2, y2]: Point): Box {
  return [Math.min(x1, x2), Math.min(y1, y2), Math.max(x1, x2), Math.max(y1, y2)];
}

/** The words that a drag covers. One that it only grazes from above or below is not meant. */
export function wordsIn(words: Word[], [left, top, right, bottom]: Box): Word[] {
  return words.filter(({ box }) => {
    if (box === null || box[2] < left || box[0] > right) return false;
    const shared = Math.min(bottom, box[3]) - Math.max(top, box[1]);
    return shared >= 0 && shared >= Math.min(bottom - top, box[3] - box[1]) / 2;
  });
}

/** Lines that are close have boxes that overlap, so a click means the word that it is most in. */
export function wordAt(words: Word[], point: Point): Word[] {
  const offCentre = ({ box }: Word) => (box ? Math.abs((box[1] + box[3]) / 2 - point[1]) : 1);
  const under = wordsIn(words, boxBetween(point, point));
  return under.toSorted((one, other) => offCentre(one) - offCentre(other)).slice(0, 1);
}

export function boxAround(words: Word[]): Box | null {
  const boxes = words.flatMap((word) => (word.box ? [word.box] : []));
  if (boxes.length === 0) return null;
  const edge = (side: 0 | 1 | 2 | 3) => boxes.map((box) => box[side]);
  return [Math.min(...edge(0)), Math.min(...edge(1)), Math.max(...edge(2)), Math.max(...edge(3))];
}

/** The word that an arrow key leads to. It is out of range past either end of the sheet. */
export function stepFrom(words: Word[], index: number, key: string): number {
  if (key === "ArrowLeft") return index - 1;
  if (key === "ArrowRight") return index + 1;
  const starts = [...words.keys()].filter((at) => at === 0 || words[at]?.space.includes("\n"));
  const line = starts.findLastIndex((start) => start <= index);
  const wanted = line + (key === "ArrowDown" ? 1 : -1);
  const start = starts[wanted];
  if (start === undefined) return wanted < 0 ? -1 : words.length;
  const across = (at: number, lineStart: number) => words[at]?.box?.[0] ?? at - lineStart;
  const here = across(index, starts[line] ?? 0);
  const candidates = [...words.keys()].slice(start, starts[wanted + 1]);
  const distance = (at: number) => Math.abs(across(at, start) - here);
  return candidates.toSorted((one, other) => distance(one) - distance(other))[0] ?? start;
}
