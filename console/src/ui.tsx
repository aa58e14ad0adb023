// The parts that pages are made of. Text only ever becomes text nodes.

import { type ComponentChildren, Fragment } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { text } from "./format";
import type { Loaded } from "./hooks";

/** Longer than a double click, and shorter than it takes to read anything. */
export const STEADY_AFTER = 500;

const TONES = {
  good: "verified agreed done won idle proved passed accepted confirmed corrected certified",
  warn: "unconfirmed disputed doubtful unsure waiting blocked unknown revised starting stopping write",
  bad: "failed dead unresponsive rejected destructive unreadable wrong withdrawn",
  busy: "running working audit open",
};

export function tone(word: string): string {
  if (word === "to review" || word === "no answer") return "warn";
  if (word === "spot check") return "busy";
  const found = Object.entries(TONES).find(([, words]) => words.split(" ").includes(word));
  return found ? found[0] : "plain";
}

export function Badge({ word, as }: { word: string | null; as?: string }) {
  return word ? <span class={`badge ${as ?? tone(word)}`}>{word}</span> : null;
}

export function Empty({ children }: { children: ComponentChildren }) {
  return <p class="empty">{children}</p>;
}

export function Section({ title, children }: { title: string; children: ComponentChildren }) {
  return (
    <section>
      <h2>{title}</h2>
      {children}
    </section>
  );
}

export function Title({ children }: { children: string }) {
  useEffect(() => {
    document.title = `${children} · multidraft`;
  }, [children]);
  return <h1>{text(children)}</h1>;
}

/** What stands for a page's data until that has come, and whatever went wrong with it. */
export function Loading({ state }: { state: Loaded<unknown> }) {
  if (state.error && state.error.code !== "lost") {
    return <p class="callout bad">{state.error.message}</p>;
  }
  return state.data === null ? <p class="muted">Loading…</p> : null;
}

export interface TableRow {
  key: string | number;
  cells: ComponentChildren[];
}

/** On a phone each row becomes a card, whose cells take their labels from the header. */
export function Table({ header, rows }: { header: string[]; rows: TableRow[] }) {
  const columns = header.map((name, place) => ({ name, place }));
  return (
    <div class="scroller">
      <table class="listing">
        <thead>
          <tr>
            {columns.map(({ name, place }) => (
              <th key={place} scope="col">
                {name}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr key={row.key}>
              {columns.map(({ name, place }) => (
                <td key={place} data-label={name}>
                  {row.cells[place]}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

/** An entry with no value is left out. */
export function Pairs({ entries }: { entries: [string, ComponentChildren][] }) {
  const shown = entries.filter(([, value]) => value != null && value !== false && value !== "");
  return (
    <dl>
      {shown.map(([name, value]) => (
        <Fragment key={name}>
          <dt>{text(name)}</dt>
          <dd>{value}</dd>
        </Fragment>
      ))}
    </dl>
  );
}

export function More({ title, children }: { title: string; children: ComponentChildren }) {
  return (
    <details>
      <summary>{title}</summary>
      {children}
    </details>
  );
}

interface ActButtonProps {
  onAct: () => void;
  isBusy: boolean;
  isPrimary?: boolean;
  children: ComponentChildren;
}

/**
 * A button for an act that cannot be taken back. It takes no press that was meant for something
 * else: the second half of a double click, a held key, or any press just after it came or moved.
 */
export function ActButton({ onAct, isBusy, isPrimary, children }: ActButtonProps) {
  const button = useRef<HTMLButtonElement>(null);
  const place = useRef("");
  const timer = useRef(0);
  const [isSteady, setSteady] = useState(false);

  const hasMoved = (): boolean => {
    const box = button.current?.getBoundingClientRect();
    const now = box ? `${Math.round(box.left + scrollX)} ${Math.round(box.top + scrollY)}` : "";
    if (now === place.current) return false;
    place.current = now;
    setSteady(false);
    clearTimeout(timer.current);
    timer.current = setTimeout(() => setSteady(true), STEADY_AFTER);
    return true;
  };
  useLayoutEffect(() => {
    hasMoved();
  });
  useEffect(() => {
    const observer = new ResizeObserver(hasMoved);
    observer.observe(document.body);
    return () => observer.disconnect();
  }, []);

  const press = (event: MouseEvent) => {
    if (!hasMoved() && isSteady && !isBusy && event.detail <= 1) onAct();
  };
  return (
    <button
      ref={button}
      type="button"
      class={isPrimary ? "primary" : undefined}
      aria-disabled={isBusy || !isSteady}
      onClick={press}
      onKeyDown={ignoreIfHeld}
    >
      {children}
    </button>
  );
}

export function ignoreIfHeld(event: KeyboardEvent): void {
  if (event.repeat && event.key === "Enter") event.preventDefault();
}
