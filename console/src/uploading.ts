// Sending files, one at a time. It goes on while other pages are shown.

import { refusalOf, send, session } from "./api";
import { Store } from "./store";

export const MOST_FILES = 10_000;

export interface Uploaded {
  name: string;
  state: "added" | "known" | "ignored" | "unreadable";
  rows: number;
  row: number | null;
  problem: string | null;
}

export interface Chosen {
  /** With the folders that it is in. */
  name: string;
  file: File;
}

export interface Transfer extends Chosen {
  key: number;
  sentBytes: number;
  outcome: Uploaded | null;
  /** Why the server does not have it. */
  failure: string | null;
}

export const transfers = new Store<Transfer[]>([]);
export const textColumn = new Store("text");
let lastKey = 0;
let isSending = false;

export function isUnsent(transfer: Transfer): boolean {
  return transfer.outcome === null && transfer.failure === null;
}

export function add(chosen: Chosen[]): void {
  const added = chosen.map((one) => ({
    ...one,
    key: ++lastKey,
    sentBytes: 0,
    outcome: null,
    failure: null,
  }));
  const names = new Set(chosen.map((one) => one.name));
  const kept = transfers.get().filter((one) => one.failure === null || !names.has(one.name));
  transfers.set([...kept, ...added]);
  sendAll();
}

export function tryAgain(): void {
  transfers.set(transfers.get().map((one) => ({ ...one, failure: null })));
  sendAll();
}

export function forget(key: number): void {
  transfers.set(transfers.get().filter((one) => one.key !== key));
}

function update(key: number, changes: Partial<Transfer>): void {
  transfers.set(transfers.get().map((one) => (one.key === key ? { ...one, ...changes } : one)));
}

async function sendAll(): Promise<void> {
  if (isSending) return;
  isSending = true;
  for (let next = transfers.get().find(isUnsent); next; next = transfers.get().find(isUnsent)) {
    await sendOne(next);
  }
  isSending = false;
}

async function sendOne({ key, name, file }: Transfer): Promise<void> {
  const isTooLarge = file.size > (session.get()?.file_bytes ?? Number.POSITIVE_INFINITY);
  const query = new URLSearchParams({
    name,
    text_column: textColumn.get().trim() || "text",
    too_large: String(isTooLarge),
  });
  try {
    const outcome = await send<Uploaded>(
      `pages/uploads?${query}`,
      isTooLarge ? new Blob() : file,
      (sentBytes) => update(key, { sentBytes }),
    );
    update(key, { outcome, sentBytes: file.size });
  } catch (error) {
    update(key, { failure: refusalOf(error).message, sentBytes: 0 });
  }
}

/** The files that were dropped, with those in any folder among them. */
export async function droppedIn(data: DataTransfer): Promise<Chosen[]> {
  // The items can be read only before the first await.
  const items = [...data.items].map((item) => ({
    entry: item.webkitGetAsEntry(),
    file: item.getAsFile(),
  }));
  const chosen: Chosen[] = [];
  for (const { entry, file } of items) {
    if (entry?.isDirectory) await collect(entry, chosen);
    else if (file) chosen.push({ name: file.name, file });
  }
  return chosen;
}

async function collect(entry: FileSystemEntry, chosen: Chosen[]): Promise<void> {
  if (entry.isFile) {
    const file = await new Promise<File>((got, failed) =>
      (entry as FileSystemFileEntry).file(got, failed),
    );
    chosen.push({ name: entry.fullPath.slice(1), file });
    return;
  }
  const reader = (entry as FileSystemDirectoryEntry).createReader();
  while (chosen.length <= MOST_FILES) {
    const page = await new Promise<FileSystemEntry[]>((got, failed) =>
      reader.readEntries(got, failed),
    );
    if (page.length === 0) return;
    for (const inner of page) await collect(inner, chosen);
  }
}
