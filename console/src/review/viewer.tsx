// The document: its sheets one below another, with zoom, and picking words by keyboard.

import { useEffect, useRef, useState } from "preact/hooks";
import { counted, text } from "../format";
import type { Mark, RowPage, SheetText } from "../types";
import { sheetPath } from "./fetching";
import { useShortcuts } from "./keys";
import { overlaps, type Picked, stepFrom } from "./picking";
import { SheetView } from "./sheet";

const ZOOM_STEP = 1.25;
const ZOOM_LIMITS = { least: 0.25, most: 6 };

interface Props {
  page: RowPage;
  marks: Mark[];
  /** The path of the field in focus. */
  focus: string | null;
  onPick?: (picked: Picked) => void;
  onLeave: () => void;
  /** There is something to look at, or there will be nothing. */
  onShown: () => void;
}

/** The words that the keyboard has selected on one sheet. */
interface Cursor {
  sheet: number;
  anchor: number;
  head: number;
}

let lastZoom = 1; // it holds for the next row too

export function Viewer({ page, marks, focus, onPick, onLeave, onShown }: Props) {
  const { sheets, row } = page;
  const [zoom, setZoom] = useState(lastZoom);
  const [asText, setAsText] = useState(false);
  const [cursor, setCursor] = useState<Cursor | null>(null);
  const [texts, setTexts] = useState<Record<number, SheetText>>({});
  const scroller = useRef<HTMLDivElement>(null);
  const hasPictures = sheets.some((sheet) => sheet.picture);
  const focused = marks.filter((mark) => mark.path === focus);
  const sheetOf = (mark?: Mark) => sheets.findIndex((sheet) => mark && overlaps(sheet, mark));
  const sought = cursor?.sheet ?? sheetOf(focused[0]);

  useEffect(() => {
    if (sheets.length === 0) onShown();
    goToWhatIsPrinted(scroller.current);
  }, []);
  useEffect(() => {
    reveal(scroller.current, cursor ? ".selected" : ".mark.on");
  }, [focus, focused[0]?.start, cursor, zoom, asText, texts[sought]]);

  const zoomTo = (wanted: number) => {
    lastZoom = Math.min(ZOOM_LIMITS.most, Math.max(ZOOM_LIMITS.least, wanted));
    setZoom(lastZoom);
  };
  const zoomIn = () => zoomTo(zoom * ZOOM_STEP);
  const zoomOut = () => zoomTo(zoom / ZOOM_STEP);
  const fit = () => {
    const frame = scroller.current;
    const first = frame?.querySelector(".sheet");
    if (!frame || !first) return;
    const wholePage = Math.min(1, (zoom * (frame.clientHeight - 24)) / first.clientHeight);
    zoomTo(zoom === 1 ? wholePage : 1);
  };
  const scrollBy = (pages: number) =>
    scroller.current?.scrollBy(0, pages * 0.8 * scroller.current.clientHeight);

  const beginPicking = () => {
    const sheet = Math.max(0, sought);
    const [mark] = focused;
    const at = texts[sheet]?.words.findIndex((word) => mark && overlaps(word, mark)) ?? 0;
    setCursor({ sheet, anchor: Math.max(0, at), head: Math.max(0, at) });
    scroller.current?.focus();
  };
  const selection = (sheet: number) => {
    if (cursor?.sheet !== sheet) return [];
    const first = Math.min(cursor.anchor, cursor.head);
    const last = Math.max(cursor.anchor, cursor.head);
    return texts[sheet]?.words.slice(first, last + 1) ?? [];
  };
  const press = (event: KeyboardEvent) => {
    if (cursor === null) return;
    const { words, values } = texts[cursor.sheet] ?? { words: [], values: [] };
    if (event.key.startsWith("Arrow")) {
      const head = stepFrom(words, cursor.head, event.key);
      const sheet = cursor.sheet + (head < 0 ? -1 : 1);
      if (words[head])
        setCursor({ ...cursor, head, anchor: event.shiftKey ? cursor.anchor : head });
      else if (sheets[sheet]) setCursor({ sheet, anchor: 0, head: 0 });
    } else if (event.key === "Enter" && words.length > 0) {
      onPick?.({ words: selection(cursor.sheet), values, isAdded: event.shiftKey });
    } else if (event.key === "Escape") {
      onLeave();
    } else {
      return;
    }
    event.preventDefault();
  };
  useShortcuts({
    "+": zoomIn,
    "=": zoomIn,
    "-": zoomOut,
    "0": fit,
    t: () => setAsText(!asText),
    w: onPick && beginPicking,
    PageDown: () => scrollBy(1),
    PageUp: () => scrollBy(-1),
  });

  const pages = sheets.at(-1)?.page ?? 0;
  return (
    <section class="viewer" aria-label="The document">
      <div class="toolbar">
        <span class="muted hint">
          {pages > 1 && `${counted(pages, "page")}. `}
          {cursor && "Arrows move, Shift extends, Enter fills the field."}
          {!cursor && onPick && pages > 0 && "Click or drag over words to fill the field."}
        </span>
        {hasPictures && (
          <button type="button" class="quiet" onClick={() => setAsText(!asText)}>
            {asText ? "Show the page" : "Show the text"}
          </button>
        )}
        <button type="button" class="quiet" aria-label="Zoom out" onClick={zoomOut}>
          −
        </button>
        <button type="button" class="quiet" title="Fit the width, or the page" onClick={fit}>
          {Math.round(zoom * 100)}%
        </button>
        <button type="button" class="quiet" aria-label="Zoom in" onClick={zoomIn}>
          +
        </button>
      </div>
      {/* biome-ignore lint/a11y/noStaticElementInteractions: the words are picked by its keys */}
      <div
        class="sheets"
        ref={scroller}
        tabIndex={0}
        onKeyDown={press}
        onBlur={() => setCursor(null)}
      >
        {page.problem && <p class="callout warn">{text(page.problem)}</p>}
        {sheets.length === 0 && !page.problem && <p class="empty">There is nothing to show.</p>}
        {[...sheets.entries()].map(([index, sheet]) => (
          <SheetView
            key={index}
            path={sheetPath(row.request, index)}
            sheet={sheet}
            caption={pages > 1 || sheet.part !== null}
            isSought={index === Math.max(0, sought)}
            isPictured={sheet.picture !== null && !asText}
            zoom={zoom}
            text={texts[index] ?? null}
            marks={marks.filter((mark) => overlaps(mark, sheet))}
            focus={focus}
            selected={selection(index)}
            onText={(read) => setTexts((known) => ({ ...known, [index]: read }))}
            onPick={onPick}
            onShown={onShown}
          />
        ))}
      </div>
    </section>
  );
}

/** Scrolls the document alone, and only if none of the places is in view. */
function reveal(frame: HTMLElement | null, selector: string): void {
  if (frame === null) return;
  const view = frame.getBoundingClientRect();
  const places = [...frame.querySelectorAll(selector)].map((one) => one.getBoundingClientRect());
  const isInView = (box: DOMRect) =>
    box.top >= view.top &&
    box.bottom <= view.bottom &&
    box.left >= view.left &&
    box.right <= view.right;
  const [first] = places;
  if (!first || places.some(isInView)) return;
  const isAside = first.left < view.left || first.right > view.right;
  frame.scrollBy(
    isAside ? (first.left + first.right - view.left - view.right) / 2 : 0,
    (first.top + first.bottom - view.top - view.bottom) / 2,
  );
}

/** A small receipt may lie anywhere on a scanner's large page. */
function goToWhatIsPrinted(frame: HTMLElement | null): void {
  const printed = frame?.querySelector(".sheet:first-of-type > .printed")?.getBoundingClientRect();
  if (!frame || !printed) return;
  const view = frame.getBoundingClientRect();
  const above = printed.top - view.top;
  frame.scrollBy(
    (printed.left + printed.right - view.left - view.right) / 2,
    above > 120 ? above - 60 : 0,
  );
}
