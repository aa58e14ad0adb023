// One row: loading it, keeping a claim on it, and noticing when someone else changes it.

import { useCallback, useEffect, useRef, useState } from "preact/hooks";
import { get, may, post, type Refusal, refusalOf } from "../api";
import { EVERY, useRepeated } from "../hooks";
import type { RowPage } from "../types";
import { Loading } from "../ui";
import { giveUpTheRow, seat } from "./sitting";
import { Workspace } from "./workspace";

/** After so long without a key or a click, others may be given the row. */
const IDLE_AFTER = 300_000;

/** What a row can do if it came from the review queue. */
export interface Queue {
  goOn: () => Promise<void>;
  skip: () => Promise<void>;
  previous?: () => void;
  open: (number: number) => void;
}

interface Claimed {
  open_by: string | null;
  version: string;
}

let lastActive = Date.now();
for (const name of ["keydown", "pointerdown"]) {
  addEventListener(name, () => {
    lastActive = Date.now();
  });
}

export function Row({ number, queue }: { number: number; queue?: Queue }) {
  const [page, setPage] = useState<RowPage | null>(null);
  const [newer, setNewer] = useState<RowPage | null>(null);
  const [openBy, setOpenBy] = useState<string | null>(null);
  const [error, setError] = useState<Refusal | null>(null);
  const shown = useRef(page);
  shown.current = page;
  const load = useCallback(() => get<RowPage>(`pages/rows/${number}`), [number]);

  // What is on screen never changes by itself. A newer version is only offered.
  const look = useCallback(
    async (isWanted: () => boolean) => {
      try {
        const before = shown.current;
        const isOpen = before !== null && before.row.status !== "unfinished";
        if (!isOpen) setPage(await load());
        setError(null);
        if (!may("reviewer") || !isWanted() || Date.now() - lastActive > IDLE_AFTER) return;
        const claimed = await post<Claimed>("pages/review/claim", { seat, row: number });
        setOpenBy(claimed.open_by);
        if (!isOpen || claimed.version === before.row.version) return;
        const loaded = await load();
        if (before === shown.current) setNewer(loaded);
      } catch (caught) {
        setError(refusalOf(caught));
      }
    },
    [number, load],
  );
  useRepeated(look, EVERY);
  const isInTheQueue = queue !== undefined;
  useEffect(() => (isInTheQueue || !may("reviewer") ? undefined : giveUpTheRow), [isInTheQueue]);

  if (page === null) return <Loading state={{ data: null, error, reload: () => {} }} />;
  const show = (loaded: RowPage) => {
    setNewer(null);
    setPage(loaded);
  };
  return (
    <Workspace
      key={`${page.row.version} ${page.row.request} ${page.row.status} ${page.row.check_whole}`}
      page={page}
      newer={newer?.row.version === page.row.version ? null : newer}
      openBy={openBy}
      queue={queue}
      show={show}
      reload={async () => show(await load())}
      findNewer={async () => setNewer(await load())}
    />
  );
}
