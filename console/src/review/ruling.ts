// Sending a reviewer's act. It names the version of the row that was on screen.

import { post, Refusal } from "../api";
import { notify } from "../hooks";
import type { Json, RowView } from "../types";
import { acts, skipped, unsaved } from "./sitting";

interface Ruled {
  status: string;
  version: string;
  warnings: string[];
}

export interface Saving {
  act: "save" | "dismiss";
  filled: Json;
  checked_whole?: boolean;
  despite?: string[];
}

/** Returns the warnings for which nothing was saved, if there are any. */
export async function rule(row: RowView, saving: Saving): Promise<string[]> {
  const { number, id, request } = row;
  const body = { ...saving, request, version: row.version };
  const ruled = await post<Ruled>(`pages/rows/${number}`, body);
  if (ruled.warnings.length > 0) return ruled.warnings;
  unsaved.delete(number);
  skipped.delete(number);
  const others = acts.get().filter((act) => act.number !== number);
  acts.set([...others, { number, id, request, version: ruled.version, typed: saving.filled }]);
  notify(`${id}: ${ruled.status}.`);
  return [];
}

/** The row is then opened, with what had been typed in it. */
export async function undoTheLast(open: (number: number) => void): Promise<void> {
  const last = acts.get().at(-1);
  if (last === undefined) throw new Refusal("There is nothing of yours to undo.", "page");
  const { number, request, version, typed } = last;
  try {
    const ruled = await post<Ruled>(`pages/rows/${number}`, { act: "undo", request, version });
    unsaved.set(number, { version: ruled.version, typed });
    notify(`Undone. ${last.id}: ${ruled.status}.`);
  } catch (error) {
    if (!(error instanceof Refusal) || error.code === "lost") throw error;
    setTimeout(() => notify(error.message, true)); // after the page has changed, which clears it
  }
  acts.set(acts.get().slice(0, -1));
  open(number);
}
