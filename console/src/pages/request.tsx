// One request: its source, its answer, its plan, its drafts and its timeline.

import { may, post } from "../api";
import { counted, percent, sentence, short, text, when } from "../format";
import { useActing, useLive } from "../hooks";
import type { RequestPage } from "../types";
import { ActButton, Badge, Loading, Section, Title } from "../ui";
import { Answer, Checks, Drafts } from "./drafts";
import { Plan } from "./plan";
import { QuestionList } from "./questions";

export function Request({ id }: { id: string }) {
  const state = useLive<RequestPage>(`pages/requests/${id}`);
  const page = state.data;
  if (page === null) return <Loading state={state} />;
  const { result } = page;
  const { usage } = result;
  const facts = [
    result.request,
    when(page.at),
    page.user && `by ${text(page.user)}`,
    counted(usage.model_calls, "model call"),
    counted(usage.prompt_tokens + usage.output_tokens, "token"),
  ];
  return (
    <>
      <div class="heading">
        <Title>{page.name ?? "Request"}</Title>
        <Badge word={result.outcome ?? result.state} />
      </div>
      <p class="muted">{facts.filter(Boolean).join(" · ")}</p>
      {result.pruned && <p class="muted">Its input, drafts and calls have been pruned.</p>}
      <QuestionList open={page.questions} onReply={state.reload} />
      <div class="split">
        <Section title={page.media ? "The text that was read" : "Source"}>
          <pre class="card source" tabIndex={0}>
            {text(page.source) || "(none)"}
          </pre>
        </Section>
        <Section title="Answer">
          <Verdict page={page} reload={state.reload} />
        </Section>
      </div>
      {result.plan && (
        <Section title="Plan">
          <Plan steps={result.plan.steps} />
        </Section>
      )}
      <Drafts page={page} />
      <Section title="Timeline">
        <Timeline spans={page.timeline} />
      </Section>
    </>
  );
}

function Verdict({ page, reload }: { page: RequestPage; reload: () => void }) {
  const { result, feedback } = page;
  const [isBusy, run] = useActing();
  const isUnderWay = ["queued", "running", "waiting"].includes(result.state);
  const why = result.error ?? result.reason;
  const cancel = async () => {
    await post(`api/requests/${result.request}/cancel`, {});
    reload();
  };
  return (
    <div class="card">
      {result.state === "done" && <Answer value={result.answer} />}
      {why && result.state !== "waiting" && (
        <p class={result.error ? "bad" : undefined}>
          <b>Why:</b> {sentence(why)}
        </p>
      )}
      {result.confidence !== null && (
        <p>
          <b>Confidence:</b> {percent(result.confidence)}
        </p>
      )}
      {result.plan && <Checks findings={result.checks} />}
      {feedback && (
        <p class="callout good">
          {feedback.wrong
            ? "Marked as wrong."
            : `The right answer is on record: ${short(feedback.answer, 300)}`}
        </p>
      )}
      {result.state === "cancelled" && <p class="muted">It was cancelled.</p>}
      {isUnderWay && <p class="muted">It is {result.state}.</p>}
      <div class="bar">
        {isUnderWay && may("operator") && (
          <ActButton isBusy={isBusy} onAct={() => run(cancel)}>
            Cancel it
          </ActButton>
        )}
        <a class="button" href={`#/rows/${page.row}`}>
          {may("reviewer") && !isUnderWay ? "Review it" : "Open its row"}
        </a>
      </div>
    </div>
  );
}

function Timeline({ spans }: { spans: RequestPage["timeline"] }) {
  const start = spans[0]?.start ?? 0;
  const whole = Math.max(...spans.map((span) => span.end)) - start || 1;
  const share = (seconds: number) => `${(seconds / whole) * 100}%`;
  const took = (seconds: number) =>
    seconds < 1 ? `${Math.round(seconds * 1000)} ms` : `${seconds.toFixed(1)} s`;
  return (
    <ol class="card timeline">
      {[...spans.entries()].map(([place, span]) => (
        <li key={place}>
          <span>{text(span.name)}</span>
          <span class="track">
            <i
              class={span.failed ? "failed" : undefined}
              style={{ left: share(span.start - start), width: share(span.end - span.start) }}
            />
          </span>
          <span class="muted">{took(span.end - span.start)}</span>
        </li>
      ))}
    </ol>
  );
}
