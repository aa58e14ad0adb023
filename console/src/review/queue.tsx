// The review queue: being given one row after another.

import { useCallback, useEffect, useState } from "preact/hooks";
import { post, refusalOf } from "../api";
import { counted, sentence } from "../format";
import { notify, useActing, useRepeated } from "../hooks";
import { replaceWith } from "../route";
import { useStore } from "../store";
import type { Offer } from "../types";
import { Title } from "../ui";
import { fetchAhead } from "./fetching";
import { useShortcuts } from "./keys";
import { Row } from "./row";
import { undoTheLast } from "./ruling";
import { acts, giveUpTheRow, seat, skipped, trail } from "./sitting";

const ASK_EVERY = 500;

function askForARow(): Promise<Offer> {
  return post<Offer>("pages/review/next", { seat, skipped: [...skipped] });
}

function open(number: number): void {
  replaceWith(`#/review/${number}`);
}

function take(offer: Offer): void {
  if (offer.row === null) return;
  if (offer.warning) notify(sentence(offer.warning), true);
  const place = trail.indexOf(offer.row);
  if (place >= 0) trail.splice(place, 1);
  open(offer.row);
  if (offer.likely_next !== null) fetchAhead(offer.likely_next);
}

async function goOn(): Promise<void> {
  const offer = await askForARow().catch(() => null);
  if (!location.hash.startsWith("#/review")) return;
  if (offer?.row) take(offer);
  else replaceWith("#/review");
}

export function Review({ number }: { number: number | null }) {
  useEffect(() => {
    addEventListener("pagehide", giveUpTheRow);
    return () => {
      removeEventListener("pagehide", giveUpTheRow);
      giveUpTheRow();
    };
  }, []);
  if (number !== null && !trail.includes(number)) trail.push(number);
  const place = number === null ? trail.length : trail.indexOf(number);
  const earlier = trail[place - 1];
  const previous = earlier === undefined ? undefined : () => open(earlier);
  if (number === null) return <NoRow previous={previous} />;
  const skip = () => {
    skipped.add(number);
    return goOn();
  };
  return <Row key={number} number={number} queue={{ goOn, skip, previous, open }} />;
}

function NoRow({ previous }: { previous?: () => void }) {
  const [offer, setOffer] = useState<Offer | null>(null);
  const [, run] = useActing();
  const canUndo = useStore(acts).length > 0;
  const ask = useCallback(async (isWanted: () => boolean) => {
    try {
      const given = await askForARow();
      if (!isWanted()) return;
      setOffer(given);
      take(given);
    } catch (error) {
      const refusal = refusalOf(error);
      if (refusal.code !== "lost") notify(refusal.message, true);
    }
  }, []);
  useRepeated(ask, ASK_EVERY);
  const undo = () => run(() => undoTheLast(open));
  useShortcuts({ p: previous, u: undo });
  return (
    <>
      <Title>Review</Title>
      {offer?.warning && <p class="callout warn">{sentence(offer.warning)}</p>}
      <div class="empty">
        <p>{inWords(offer)}</p>
        <div class="bar centred">
          {offer?.state === "done" && (
            <>
              <a class="button primary" href="#/rows">
                See and download the rows
              </a>
              <a class="button" href="#/">
                See the evidence
              </a>
            </>
          )}
          {offer?.state === "skipped" && (
            <button type="button" class="primary" onClick={() => skipped.clear()}>
              Go through them again
            </button>
          )}
          {previous && (
            <button type="button" onClick={previous}>
              Previous
            </button>
          )}
          {canUndo && (
            <button type="button" onClick={undo}>
              Undo
            </button>
          )}
        </div>
      </div>
    </>
  );
}

function inWords(offer: Offer | null): string {
  switch (offer?.state) {
    case "done":
      return "Nothing needs review.";
    case "skipped":
      return "Only the rows that you skipped are left.";
    case "with others":
      return "Other people have the rows that are left for now. More may follow theirs.";
    case "drafting":
      return `${counted(offer.drafting, "row")} being read and drafted. The next comes by itself.`;
    default:
      return "Learning from what was saved, and choosing the next rows…";
  }
}
