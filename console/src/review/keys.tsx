// Shortcuts. A letter works with Alt; or alone, after Esc and until the next field or click.

import { useLayoutEffect, useRef } from "preact/hooks";
import { More, Pairs } from "../ui";

export type Shortcuts = Record<string, (() => void) | undefined>;

let lettersAreShortcuts = false;

function isAField(target: EventTarget | null): boolean {
  return target instanceof Element && target.matches("input, textarea");
}

addEventListener(
  "keydown",
  (event) => {
    if (event.key === "Escape") lettersAreShortcuts = true;
  },
  { capture: true },
);
addEventListener("pointerdown", () => {
  lettersAreShortcuts = false;
});
addEventListener("focusin", (event) => {
  if (isAField(event.target)) lettersAreShortcuts = false;
});

export function useShortcuts(shortcuts: Shortcuts): void {
  const latest = useRef(shortcuts);
  latest.current = shortcuts;
  useLayoutEffect(() => {
    const press = (event: KeyboardEvent) => {
      const act = latest.current[nameOf(event)];
      if (!act || event.defaultPrevented) return;
      event.preventDefault();
      if (!event.repeat) act();
    };
    addEventListener("keydown", press);
    return () => removeEventListener("keydown", press);
  }, []);
}

/** Where Alt and a letter type another character, as on a Mac, that is no shortcut. */
function nameOf(event: KeyboardEvent): string {
  if (event.isComposing) return "";
  if (event.ctrlKey || event.metaKey) return event.key === "Enter" ? "Ctrl+Enter" : "";
  if (event.key.length > 1) return event.key;
  return event.altKey || (lettersAreShortcuts && !isAField(event.target))
    ? event.key.toLowerCase()
    : "";
}

export function KeysHelp() {
  return (
    <More title="Keys">
      <Pairs
        entries={[
          ["Enter", "This field is right: go to the next that needs a look"],
          ["Ctrl+Enter", "Save"],
          ["↑ ↓", "Take another voice's value, or another option"],
          ["Alt+S, Alt+P", "Skip this row; go back to the previous one"],
          ["Alt+U", "Undo your last act"],
          ["Alt+X", "Dismiss the row: it has no right answer"],
          ["Alt+W", "Pick words: arrows move, Shift extends, Enter fills the field"],
          ["Alt++, Alt+-, Alt+0", "Zoom in, zoom out, fit the page"],
          ["Alt+T", "Show the page, or the text that was read"],
          ["Page Up, Page Down", "Scroll the document"],
          ["Esc", "Leave the field. The letters then need no Alt, and Enter goes back"],
        ]}
      />
    </More>
  );
}
