// A row's document beside its fields, and what a reviewer can do with them.

import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { may, post, Refusal } from "../api";
import { inputAt } from "../form/inputs";
import { exactly, forEditing, type Path, pathKey, withValue } from "../form/values";
import { sentence, text } from "../format";
import { notify, useActing, useLeavingWarning } from "../hooks";
import { replaceWith } from "../route";
import { useStore } from "../store";
import type { Field, Json, Mark, RowPage } from "../types";
import { Badge, ignoreIfHeld, STEADY_AFTER, Title } from "../ui";
import { AboutTheRow, Conflict } from "./about";
import { Fields, groupsOf } from "./fields";
import { useShortcuts } from "./keys";
import { type Picked, textFor } from "./picking";
import type { Queue } from "./row";
import { rule, undoTheLast } from "./ruling";
import { acts, unsaved } from "./sitting";
import { Viewer } from "./viewer";

const FIND_AFTER = 200;

interface Props {
  page: RowPage;
  newer: RowPage | null;
  openBy: string | null;
  queue?: Queue;
  show: (page: RowPage) => void;
  reload: () => Promise<void>;
  findNewer: () => Promise<void>;
}

export function Workspace({ page, newer, openBy, queue, show, reload, findNewer }: Props) {
  const { row } = page;
  const isReadOnly = !may("reviewer") || row.status === "unfinished";
  const original = useMemo(() => forEditing(row.answer, row.form), [row]);
  const groups = useMemo(() => groupsOf(row), [row]);
  const [kept] = useState(unsaved.get(row.number));
  const [whole, setWhole] = useState<Json>(kept ? kept.typed : original);
  const [isOverruling, setOverruling] = useState(
    kept !== undefined && kept.version !== row.version,
  );
  const [focus, setFocus] = useState<{ path: Path; field: Field } | null>(null);
  const [ticked, setTicked] = useState<string[]>([]);
  const [warnings, setWarnings] = useState<string[]>([]);
  const [refusal, setRefusal] = useState<Refusal | null>(null);
  const [isShown, setShown] = useState(false);
  const isArmed = useDelayed(isShown, STEADY_AFTER);
  const [isBusy, run] = useActing();
  const canUndo = useStore(acts).length > 0;
  const panel = useRef<HTMLDivElement>(null);
  const saveButton = useRef<HTMLButtonElement>(null);
  const isEdited = exactly(whole) !== exactly(original);
  const { marks, areCurrent } = useMarks(page, whole, isEdited);
  const theirs = newer ?? (isOverruling ? page : null);
  useLeavingWarning(isEdited);

  const focusOn = (key: string) => {
    const group = panel.current?.querySelector(`[data-group="${CSS.escape(key)}"]`) ?? null;
    (inputAt(panel.current, key) ?? group?.querySelector<HTMLElement>("button"))?.focus();
  };
  useLayoutEffect(() => {
    if (!matchMedia("(pointer: coarse)").matches) focusOn(groups[0]?.key ?? "");
  }, []);

  const change = (path: Path, value: Json) => {
    const typed = withValue(whole, path, value);
    unsaved.set(row.number, { version: isOverruling ? "" : row.version, typed });
    setWhole(typed);
    setWarnings([]);
    setRefusal(null);
  };

  const send = (act: "save" | "dismiss", checked: string[]) => {
    if (isReadOnly || !isArmed || theirs) return;
    const unchecked = groups.find((group) => !checked.includes(group.key));
    if (act === "save" && row.check_whole && unchecked) {
      setRefusal(
        new Refusal("This row is checked whole. Tick each field, or press Enter in it.", ""),
      );
      focusOn(unchecked.key);
      return;
    }
    run(async () => {
      try {
        const saving = { act, filled: whole, checked_whole: !unchecked, despite: warnings };
        const raised = await rule(row, saving);
        setWarnings(raised);
        if (raised.length === 0) await (queue ? queue.goOn() : reload());
      } catch (error) {
        await explain(error);
      }
    });
  };

  const explain = async (error: unknown) => {
    if (!(error instanceof Refusal) || error.code === "lost") throw error;
    if (error.code === "row_changed") return findNewer();
    if (error.code === "check_whole") {
      notify(error.message, true);
      return reload();
    }
    setRefusal(error);
    if (error.param !== null) focusOn(error.param);
  };

  /** Enter goes through a group's inputs, then to the next group that needs a look. */
  const enter = (input: HTMLElement) => {
    const group = input.closest<HTMLElement>("[data-group]");
    const inputs = [...(group?.querySelectorAll<HTMLElement>("[data-path]") ?? [])];
    const following = inputs[inputs.indexOf(input) + 1];
    if (following) following.focus();
    else finish(group?.dataset.group ?? "");
  };

  const finish = (key: string) => {
    if (!isArmed && !isEdited) return; // the key was meant for the row before
    const checked = [...ticked, key];
    setTicked(checked);
    const next = groups.find((group) => group.needsALook && !checked.includes(group.key));
    if (next) focusOn(next.key);
    else if (groups.length === 1) send("save", checked);
    else saveButton.current?.focus();
  };

  const fill = (picked: Picked) => {
    if (isReadOnly || focus === null) return;
    change(focus.path, textFor(picked, focus.field, whole, focus.path));
    focusOn(pathKey(focus.path));
  };

  const open = (number: number) => {
    if (number === row.number) reload();
    else if (queue) queue.open(number);
    else replaceWith(`#/rows/${number}`);
  };
  const save = () => send("save", ticked);
  const dismiss = () => send("dismiss", ticked);
  const skip = queue && (() => run(queue.skip));
  const undo = () => run(() => undoTheLast(open));
  const backToTheField = () => focusOn(focus ? pathKey(focus.path) : "");
  useShortcuts({
    "Ctrl+Enter": save,
    Escape: () => panel.current?.focus(),
    s: skip,
    p: queue?.previous,
    u: undo,
    x: dismiss,
  });

  const takeTheirs = (latest: RowPage) => {
    unsaved.delete(row.number);
    setWhole(original);
    setOverruling(false);
    show(latest);
  };
  const keepMine = (latest: RowPage) => {
    unsaved.set(row.number, { version: latest.row.version, typed: whole });
    setOverruling(false);
    show(latest);
  };

  const isOff = isBusy || !isArmed || theirs !== null;
  const onlyOnce = (act: () => void) => (event: MouseEvent) => event.detail <= 1 && act();
  const hasAList = groups.some((group) => group.field.kind === "list");
  return (
    <div class={hasAList ? "workspace wide" : "workspace"}>
      <Viewer
        page={page}
        marks={marks}
        focus={focus && pathKey(focus.path)}
        onPick={isReadOnly ? undefined : fill}
        onLeave={backToTheField}
        onShown={() => setShown(true)}
      />
      {/* biome-ignore lint/a11y/noStaticElementInteractions: Esc puts the focus here */}
      <div
        class="panel"
        ref={panel}
        tabIndex={-1}
        onKeyDown={(event) => {
          if (event.key !== "Enter" || event.target !== panel.current || event.ctrlKey) return;
          event.preventDefault();
          backToTheField();
        }}
      >
        <div class="fields">
          <Title>{row.id}</Title>
          <p class="why">
            <Badge word={row.why === "reviewed" ? row.status : row.why} /> {row.why_in_words}
            {row.check_whole && " Check every field."}
          </p>
          {row.error && <p class="callout warn">{text(row.error)}</p>}
          {openBy && <p class="callout warn">{text(openBy)} has this row open too.</p>}
          {theirs && (
            <Conflict
              theirs={theirs.row}
              onTakeTheirs={() => takeTheirs(theirs)}
              onKeepMine={() => keepMine(theirs)}
              onGoOn={queue?.goOn}
            />
          )}
          <Fields
            groups={groups}
            form={{
              whole,
              isReadOnly,
              invalid: refusal?.param ?? null,
              onChange: change,
              onFocus: (path, field) => setFocus({ path, field }),
              onEnter: enter,
            }}
            original={original}
            marks={
              areCurrent && page.sheets.some((sheet) => sheet.end > sheet.start) ? marks : null
            }
            focus={focus?.path ?? null}
            ticked={ticked}
            onTick={row.check_whole && !isReadOnly ? setTicked : undefined}
          />
          <AboutTheRow page={page} />
        </div>
        {!isReadOnly && (
          <div class="actions">
            <div role="alert">
              {refusal && <p class="callout bad">{refusal.message}</p>}
              {warnings.length > 0 && (
                <p class="callout warn">Not saved yet. {warnings.map(sentence).join(" ")}</p>
              )}
            </div>
            <div class="bar">
              <button
                ref={saveButton}
                type="button"
                class="primary"
                aria-disabled={isOff}
                onClick={onlyOnce(save)}
                onKeyDown={ignoreIfHeld}
              >
                {warnings.length > 0
                  ? "Save anyway"
                  : isEdited || row.answer === null
                    ? "Save"
                    : "It is right"}
              </button>
              {skip && (
                <button type="button" onClick={onlyOnce(skip)}>
                  Skip
                </button>
              )}
              {queue && (
                <button type="button" disabled={!queue.previous} onClick={queue.previous}>
                  Previous
                </button>
              )}
              <button type="button" disabled={!canUndo} onClick={onlyOnce(undo)}>
                Undo
              </button>
              <button type="button" aria-disabled={isOff} onClick={onlyOnce(dismiss)}>
                Dismiss
              </button>
            </div>
          </div>
        )}
      </div>
    </div>
  );
}

function useDelayed(isOn: boolean, delay: number): boolean {
  const [isLate, setLate] = useState(false);
  useEffect(() => {
    if (!isOn) return;
    const timer = setTimeout(() => setLate(true), delay);
    return () => clearTimeout(timer);
  }, [isOn, delay]);
  return isLate;
}

interface Found {
  marks: Mark[];
  areCurrent: boolean;
}

/** Where the values are printed, as they are typed. */
function useMarks(page: RowPage, whole: Json, isEdited: boolean): Found {
  const [found, setFound] = useState<{ marks: Mark[]; of: Json }>({ marks: page.marks, of: null });
  const { request } = page.row;
  useEffect(() => {
    if (!isEdited || request === null) return;
    let isWanted = true;
    const find = async () => {
      const path = `pages/requests/${request}/marks`;
      const marks = await post<Mark[]>(path, { filled: whole }).catch(() => null);
      if (marks && isWanted) setFound({ marks, of: whole });
    };
    const timer = setTimeout(find, FIND_AFTER);
    return () => {
      isWanted = false;
      clearTimeout(timer);
    };
  }, [whole, isEdited, request]);
  if (!isEdited) return { marks: page.marks, areCurrent: true };
  return { marks: found.marks, areCurrent: found.of === whole };
}
