// One sheet, as a picture or as text. It is loaded when it comes near the screen.

import { Fragment } from "preact";
import { useCallback, useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { refusalOf } from "../api";
import { text as asText, pathInWords } from "../format";
import { EVERY, useRepeated } from "../hooks";
import type { Box, Mark, Sheet, SheetText, Word } from "../types";
import { fetchPicture, fetchText, widthFor } from "./fetching";
import {
  boxAround,
  boxBetween,
  overlaps,
  type Picked,
  type Point,
  wordAt,
  wordsIn,
} from "./picking";

const TEXT_PIXELS = 22;
const MARGINS = 0.25; // of the page's width
const LEAST_DRAG = 0.005; // of the page. Less is a click

interface Props {
  path: string;
  sheet: Sheet;
  caption: boolean;
  isSought: boolean;
  isPictured: boolean;
  zoom: number;
  text: SheetText | null;
  marks: Mark[];
  focus: string | null;
  selected: Word[];
  onText: (text: SheetText) => void;
  onPick?: (picked: Picked) => void;
  onShown: () => void;
}

export function SheetView(props: Props) {
  const { path, sheet, isSought, isPictured, zoom, text } = props;
  const frame = useRef<HTMLDivElement>(null);
  const [isNear, setNear] = useState(false);
  const [picture, setPicture] = useState<{ url: string; width: number } | null>(null);
  const [problem, setProblem] = useState<string | null>(null);
  const isWanted = isNear || isSought;
  const width = widthFor((frame.current?.clientWidth ?? 0) * devicePixelRatio);

  useLayoutEffect(() => {
    const element = frame.current;
    if (!element) return;
    const root = element.closest(".sheets");
    const observer = new IntersectionObserver(
      (entries) => entries.some((entry) => entry.isIntersecting) && setNear(true),
      { root, rootMargin: "600px" },
    );
    observer.observe(element);
    return () => observer.disconnect();
  }, []);

  const latest = useRef({ ...props, picture, problem });
  latest.current = { ...props, picture, problem };
  const load = useCallback(async () => {
    const now = latest.current;
    if (!isWanted || now.problem) return;
    const needsPicture = isPictured && (now.picture?.width ?? 0) < width;
    try {
      const [, blob] = await Promise.all([
        now.text ?? fetchText(path).then(now.onText),
        needsPicture && fetchPicture(path, width),
      ]);
      if (blob) setPicture({ url: URL.createObjectURL(blob), width });
      if (!isPictured) now.onShown();
    } catch (error) {
      const refusal = refusalOf(error);
      if (refusal.code === "lost") return; // it is tried again
      setProblem(refusal.message);
      now.onShown();
    }
  }, [path, isWanted, isPictured, width]);
  useRepeated(load, EVERY);
  useEffect(() => (picture ? () => URL.revokeObjectURL(picture.url) : undefined), [picture]);

  const { size, printed } = sheet.picture ?? {};
  const showsPicture = isPictured && problem === null;
  const style = showsPicture
    ? { width: widthOf(sheet, zoom), aspectRatio: size ? `${size[0]} / ${size[1]}` : undefined }
    : { fontSize: `${zoom}em` };
  return (
    <>
      {props.caption && (
        <small class="muted">
          Page {sheet.page}
          {sheet.part && `, ${asText(sheet.part)}`}
        </small>
      )}
      {problem && <p class="callout warn">The page cannot be shown. {problem}</p>}
      <div ref={frame} class={picture || text ? "sheet" : "sheet waiting"} style={style}>
        {showsPicture && printed && <span class="printed" style={placed(printed)} />}
        {showsPicture && picture && (
          <img
            src={picture.url}
            alt={`Page ${sheet.page}`}
            draggable={false}
            onLoad={props.onShown}
          />
        )}
        {text &&
          (showsPicture ? <Boxes {...props} text={text} /> : <Words {...props} text={text} />)}
      </div>
    </>
  );
}

/** What is printed fills the width, unless its letters would then be needlessly large. */
function widthOf(sheet: Sheet, zoom: number): string {
  const { text_height: textHeight, printed } = sheet.picture ?? {};
  if (!textHeight || !printed) return `${zoom * 100}%`;
  const printedWidth = Math.min(1, printed[2] - printed[0] + MARGINS);
  return `min(${(zoom * 100) / printedWidth}%, ${(zoom * TEXT_PIXELS) / textHeight}px)`;
}

function placed([left, top, right, bottom]: Box) {
  const share = (part: number) => `${part * 100}%`;
  return {
    left: share(left),
    top: share(top),
    width: share(right - left),
    height: share(bottom - top),
  };
}

/** Keeps the focus in the field that is to be filled. */
function keepFocus(event: Event): void {
  event.preventDefault();
}

function Boxes({ text, marks, focus, selected, onPick }: Props & { text: SheetText }) {
  const [start, setStart] = useState<Point | null>(null);
  const [pointer, setPointer] = useState<Point | null>(null);
  const pointOf = (event: PointerEvent): Point => {
    const frame = (event.currentTarget as HTMLElement).getBoundingClientRect();
    return [(event.clientX - frame.left) / frame.width, (event.clientY - frame.top) / frame.height];
  };
  const meant = (end: Point) => {
    const isDrag = start && Math.hypot(end[0] - start[0], end[1] - start[1]) > LEAST_DRAG;
    return isDrag ? wordsIn(text.words, boxBetween(start, end)) : wordAt(text.words, end);
  };
  const begin = (event: PointerEvent) => {
    if (event.button !== 0) return;
    (event.currentTarget as HTMLElement).setPointerCapture(event.pointerId);
    setStart(pointOf(event));
  };
  const stop = () => {
    setStart(null);
    setPointer(null);
  };
  const end = (event: PointerEvent) => {
    const words = event.button === 0 ? meant(pointOf(event)) : [];
    if (words.length > 0) onPick?.({ words, values: text.values, isAdded: event.shiftKey });
    stop();
  };
  const handlers = onPick && {
    onMouseDown: keepFocus,
    onPointerDown: begin,
    onPointerMove: (event: PointerEvent) => setPointer(pointOf(event)),
    onPointerUp: end,
    onPointerCancel: stop,
    onPointerLeave: stop,
  };
  return (
    <div class={onPick ? "boxes picking" : "boxes"} {...handlers}>
      {marks.map((mark) => {
        const box = boxAround(text.words.filter((word) => overlaps(word, mark)));
        return (
          box && (
            <span
              key={`${mark.path} ${mark.start}`}
              class={mark.path === focus ? "mark on" : "mark"}
              title={pathInWords(mark.path)}
              style={placed(box)}
            />
          )
        );
      })}
      {(pointer ? meant(pointer) : selected).map(
        (word) => word.box && <span key={word.start} class="selected" style={placed(word.box)} />,
      )}
      {start && pointer && <span class="drag" style={placed(boxBetween(start, pointer))} />}
    </div>
  );
}

function Words({ text, marks, focus, selected, onPick }: Props & { text: SheetText }) {
  const [drag, setDrag] = useState<[number, number] | null>(null);
  const indexAt = (event: PointerEvent) => {
    const index = (event.target as HTMLElement).dataset.word;
    return index === undefined ? null : Number(index);
  };
  const between = (ends: [number, number]) =>
    text.words.slice(Math.min(...ends), Math.max(...ends) + 1);
  const move = (event: PointerEvent) => {
    const index = indexAt(event);
    if (drag && index !== null && index !== drag[1]) setDrag([drag[0], index]);
  };
  const begin = (event: PointerEvent) => {
    const index = indexAt(event);
    if (index !== null && event.button === 0) setDrag([index, index]);
  };
  const end = (event: PointerEvent) => {
    const last = indexAt(event) ?? drag?.[1];
    if (last !== undefined && event.button === 0) {
      const words = between([drag?.[0] ?? last, last]);
      onPick?.({ words, values: text.values, isAdded: event.shiftKey });
    }
    setDrag(null);
  };
  const handlers = onPick && {
    onMouseDown: keepFocus,
    onPointerDown: begin,
    onPointerMove: move,
    onPointerUp: end,
    onPointerCancel: () => setDrag(null),
    onPointerLeave: () => setDrag(null),
  };
  const chosen = new Set(drag ? between(drag) : selected);
  const classOf = (word: Word) => {
    const own = marks.filter((mark) => overlaps(mark, word));
    if (chosen.has(word)) return "selected";
    if (own.some((mark) => mark.path === focus)) return "mark on";
    return own.length > 0 ? "mark" : undefined;
  };
  return (
    <pre class={onPick ? "words picking" : "words"} dir="auto" {...handlers}>
      {text.words.length === 0 && "No text was read here."}
      {text.words.map((word, index) => (
        <Fragment key={word.start}>
          {word.space}
          <span class={classOf(word)} data-word={index}>
            {asText(word.text)}
          </span>
        </Fragment>
      ))}
    </pre>
  );
}
