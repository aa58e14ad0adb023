// What this tab remembers of its review: the rows seen and skipped, and what was typed in each.

import { post, session } from "../api";
import { Store } from "../store";
import type { Json } from "../types";

export interface LastAct {
  number: number;
  id: string;
  request: string | null;
  version: string;
  typed: Json;
}

export interface Unsaved {
  /** The row's version when the typing began. */
  version: string;
  typed: Json;
}

function newSeat(): string {
  const name = crypto.getRandomValues(new Uint32Array(3)).join("-");
  sessionStorage.setItem("seat", name);
  return name;
}

/** It outlives a reload, so that the tab gets its own row back. */
export const seat = sessionStorage.getItem("seat") ?? newSeat();
export const skipped = new Set<number>();
export const trail: number[] = [];
export const unsaved = new Map<number, Unsaved>();
/** Those that can be undone, oldest first. */
export const acts = new Store<LastAct[]>([]);

let owner: string | null = null;
session.watch((own) => {
  if (own === null || own.user === owner) return;
  owner = own.user;
  skipped.clear();
  unsaved.clear();
  trail.length = 0;
  acts.set([]);
});

export function giveUpTheRow(): void {
  // A claim that is not given up lapses.
  post("pages/review/claim", { seat, row: null }, true).catch(() => {});
}
