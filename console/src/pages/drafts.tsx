// A request's drafts side by side, with what differs from the winner marked.

import { isObject, text, textOrDash, withNames } from "../format";
import type { Draft, Finding, Json, Keys, RequestPage } from "../types";
import { Badge, More, Pairs, Section } from "../ui";
import { Predicted } from "./questions";

export function Drafts({ page }: { page: RequestPage }) {
  const drafts = page.result.drafts.filter((draft) => draft.voice !== "written");
  const rounds = [...new Set(drafts.map((draft) => draft.round))];
  return (
    <>
      {rounds.map((round) => (
        <Section
          key={round}
          title={rounds.length > 1 || round > 1 ? `Drafts of round ${round}` : "Drafts"}
        >
          <div class="drafts">
            {[...drafts.entries()].map(
              ([place, draft]) =>
                draft.round === round && <DraftCard key={place} draft={draft} page={page} />,
            )}
          </div>
        </Section>
      ))}
    </>
  );
}

function verdictOn(draft: Draft, page: RequestPage): string {
  const winner = page.winners[draft.round];
  if (draft.id && draft.id === winner) return "won";
  if (draft.state === "passed") return "abstained"; // on screen, only a check passes
  if (draft.state !== "drafted" || winner === undefined) return draft.state;
  if (draft.checks.some((check) => check.passed === false)) return "rejected";
  const best = page.keys[winner ?? ""];
  return best && page.keys[draft.id ?? ""]?.whole === best.whole ? "agreed" : "lost";
}

function DraftCard({ draft, page }: { draft: Draft; page: RequestPage }) {
  const verdict = verdictOn(draft, page);
  const facts = [
    draft.by,
    draft.attempt > 0 && `redraft ${draft.attempt}`,
    draft.weight && `weight ${draft.weight.toFixed(2)}`,
  ];
  const recalled = draft.recalled.flatMap(({ by, items, note }) =>
    [...items, ...(note ? [note] : [])].map((item) => `${by}: ${item}`),
  );
  const isExplained = ["won", "agreed", "rejected"].includes(verdict);
  return (
    <article class={`card draft ${verdict === "won" ? "winner" : draft.kind ? "" : "absent"}`}>
      <h3>
        {text(draft.voice.split(/[@#]/)[0])} <Badge word={verdict} />
      </h3>
      <small class="muted">{facts.filter(Boolean).join(" · ")}</small>
      {(draft.kind === "answer" || draft.answer !== null) && (
        <Answer
          value={draft.answer}
          own={page.keys[draft.id ?? ""]}
          best={page.keys[page.winners[draft.round] ?? ""]}
        />
      )}
      {draft.plan && (
        <ol class="calls">
          {[...(draft.plan.steps ?? []).entries()].map(([place, step]) => (
            <li key={place}>
              <code>{text(step.tool ?? step.delegate ?? "ask")}</code>{" "}
              {withNames(step.args ?? step.ask ?? "", 90)}
            </li>
          ))}
        </ol>
      )}
      <Checks findings={draft.checks} />
      {!isExplained && draft.lost_because && <p class="muted">{text(draft.lost_because)}</p>}
      {draft.recipe && (
        <p class="muted">{text(`Recipe ${draft.recipe}, since ${draft.recipe_reason}`)}</p>
      )}
      {draft.working && (
        <More title="Working">
          <pre tabIndex={0}>{text(draft.working)}</pre>
        </More>
      )}
      {draft.predicted && (
        <More title="Predicted">
          <Predicted prediction={draft.predicted} />
        </More>
      )}
      {recalled.length > 0 && (
        <More title="Recalled">
          <pre tabIndex={0}>{text(recalled.join("\n"))}</pre>
        </More>
      )}
    </article>
  );
}

/** The keys say which values are the same once normalised, so 7.8 and "7.80" are not marked. */
export function Answer({ value, own, best }: { value: Json; own?: Keys; best?: Keys }) {
  const marked = (words: string, keyOf: (keys: Keys) => unknown) =>
    own && best && keyOf(own) !== keyOf(best) ? (
      <mark title="Differs from the winner">{words}</mark>
    ) : (
      words
    );
  if (!isObject(value)) return <p class="answer">{marked(text(value), (keys) => keys.whole)}</p>;
  const names = [...new Set([...Object.keys(value), ...Object.keys(best?.fields ?? {})])];
  return (
    <Pairs
      entries={names.map((name) => [
        name,
        marked(textOrDash(value[name]), (keys) => keys.fields[name]),
      ])}
    />
  );
}

export function Checks({ findings }: { findings: Finding[] }) {
  const said = ({ passed, proves }: Finding) => {
    if (passed === null) return "abstained";
    if (!passed) return "rejected";
    return proves ? "proved" : "passed";
  };
  return (
    <ul class="checks">
      {[...findings.entries()].map(([place, finding]) => (
        <li key={place}>
          <Badge word={said(finding)} /> {text(finding.name)}
          {finding.reason && <small class="muted">{text(finding.reason)}</small>}
        </li>
      ))}
    </ul>
  );
}
