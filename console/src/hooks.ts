// Loading what a page shows, and doing what a person asks.

import { useCallback, useEffect, useRef, useState } from "preact/hooks";
import { get, type Refusal, refusalOf } from "./api";
import { Store } from "./store";

export const EVERY = 2_000;

export interface Notice {
  words: string;
  isBad: boolean;
}

export const notice = new Store<Notice | null>(null);

export function notify(words: string, isBad = false): void {
  notice.set({ words, isBad });
}

/** Runs `step` now, and again each time that it has ended and a pause has passed. */
export function useRepeated(step: (isWanted: () => boolean) => Promise<void>, pause: number): void {
  useEffect(() => {
    let isWanted = true;
    let timer = 0;
    const run = async (isFirst: boolean) => {
      if (isFirst || !document.hidden) await step(() => isWanted);
      if (isWanted) timer = setTimeout(run, pause, false);
    };
    run(true);
    return () => {
      isWanted = false;
      clearTimeout(timer);
    };
  }, [step, pause]);
}

export interface Loaded<T> {
  data: T | null;
  error: Refusal | null;
  reload: () => void;
}

/** The reply to a GET, kept current. The last one stays while another path is loaded. */
export function useLive<T>(path: string, pause = EVERY): Loaded<T> {
  const [data, setData] = useState<T | null>(null);
  const [error, setError] = useState<Refusal | null>(null);
  const [turn, setTurn] = useState(0);
  const load = useCallback(
    async (isWanted: () => boolean) => {
      try {
        const reply = await get<T>(path);
        if (!isWanted()) return;
        setData(reply);
        setError(null);
      } catch (caught) {
        if (isWanted()) setError(refusalOf(caught));
      }
    },
    [path, turn],
  );
  useRepeated(load, pause);
  return { data, error, reload: () => setTurn((last) => last + 1) };
}

/** Runs one act at a time. A refusal is shown, and whatever was typed stays. */
export function useActing(): [boolean, (act: () => Promise<void>) => Promise<void>] {
  const isRunning = useRef(false);
  const [isBusy, setBusy] = useState(false);
  const run = async (act: () => Promise<void>) => {
    if (isRunning.current) return;
    isRunning.current = true;
    setBusy(true);
    try {
      await act();
    } catch (error) {
      notify(refusalOf(error).message, true);
    }
    isRunning.current = false;
    setBusy(false);
  };
  return [isBusy, run];
}

/** Has the browser ask before the tab is closed. */
export function useLeavingWarning(isNeeded: boolean): void {
  useEffect(() => {
    if (!isNeeded) return;
    const warn = (event: Event) => event.preventDefault();
    addEventListener("beforeunload", warn);
    return () => removeEventListener("beforeunload", warn);
  }, [isNeeded]);
}

/** The query with some keys changed. An empty value removes its key. */
export function changed(query: URLSearchParams, values: Record<string, string>): URLSearchParams {
  const result = new URLSearchParams(query);
  for (const [key, value] of Object.entries(values)) {
    if (value) result.set(key, value);
    else result.delete(key);
  }
  return result;
}
