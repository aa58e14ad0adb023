// What waits for the operator.

import { useRef, useState } from "preact/hooks";
import { may, post, Refusal } from "../api";
import { Input, inputAt } from "../form/inputs";
import { optionsOf, shown, withValue } from "../form/values";
import { json, text, when } from "../format";
import { useActing, useLive } from "../hooks";
import type { Json, Prediction, Question } from "../types";
import { ActButton, Badge, Empty, Loading, Pairs, Title } from "../ui";

const MOST_BUTTONS = 8;
const TITLES = { approval: "Approve", unknown: "Did it happen?", input: "A question" };
const LABELS: Record<string, string> = {
  yes: "Approve",
  no: "Refuse",
  done: "It happened",
  retry: "Run it again",
  fail: "Give the step up",
};

/** By question. It outlives the page, and a login that has ended. */
const typedReplies = new Map<string, Json>();

export function Questions() {
  const state = useLive<Question[]>("pages/questions");
  return (
    <>
      <Title>Questions</Title>
      <Loading state={state} />
      {state.data && <QuestionList open={state.data} isLinked onReply={state.reload} />}
      {state.data?.length === 0 && <Empty>Nothing waits for you.</Empty>}
    </>
  );
}

interface ListProps {
  open: Question[];
  isLinked?: boolean;
  onReply: () => void;
}

/** A question keeps its place once it is closed, so that no other slides under the pointer. */
export function QuestionList({ open, isLinked, onReply }: ListProps) {
  const seen = useRef(new Map<string, Question>()).current;
  for (const question of open) {
    if (!seen.has(question.id)) seen.set(question.id, question);
  }
  return (
    <>
      {[...seen.values()].map((question) => (
        <QuestionCard
          key={question.id}
          question={question}
          isOpen={open.some((one) => one.id === question.id)}
          isLinked={isLinked}
          onReply={onReply}
        />
      ))}
    </>
  );
}

interface CardProps extends Omit<ListProps, "open"> {
  question: Question;
  isOpen: boolean;
}

function QuestionCard({ question, isOpen, isLinked, onReply }: CardProps) {
  const [recorded, setRecorded] = useState<string | null>(null);
  const card = useRef<HTMLElement>(null);
  const { kind, args } = question;
  const isClosed = recorded !== null || !isOpen;
  const replied = (label: string) => {
    setRecorded(label);
    card.current?.focus({ preventScroll: true });
    onReply();
  };
  return (
    <article ref={card} tabIndex={-1} class={isClosed ? "card question closed" : "card question"}>
      <h3>
        {TITLES[kind]} {question.tool && <code>{text(question.tool)}</code>}{" "}
        <Badge word={question.effect} />
      </h3>
      {kind !== "approval" && <p class="asked">{text(question.message)}</p>}
      <Pairs
        entries={[
          ["Step", text(`${question.step}: ${question.goal}`)],
          ["Asks since", kind === "approval" && text(question.message)],
          ["Arguments", args && <Arguments key="arguments" args={args} />],
          [
            `All ${question.calls.length} calls`,
            question.calls.length > 0 && <Calls key="calls" calls={question.calls} />,
          ],
          [
            "Predicted",
            question.predicted && <Predicted key="predicted" prediction={question.predicted} />,
          ],
          [
            "Request",
            isLinked && (
              <a key="request" href={`#/requests/${question.request}`}>
                {question.request}
              </a>
            ),
          ],
          ["Expires", question.expires_at && when(question.expires_at)],
        ]}
      />
      <div class="reply">
        {recorded !== null && <p class="callout good">Recorded: {recorded}</p>}
        {recorded === null && !isOpen && (
          <p class="callout plain">
            It was answered elsewhere, or has ended: see <a href="#/history">the history</a>.
            {typedReplies.has(question.id) &&
              ` You had typed: ${text(typedReplies.get(question.id))}`}
          </p>
        )}
        {!isClosed && may("operator") && <Reply question={question} onReplied={replied} />}
      </div>
    </article>
  );
}

/** A text of several lines is easier to read as it is. Anything else is JSON, so its end shows. */
export function Arguments({ args }: { args: Record<string, Json> }) {
  const shownAs = (value: Json) =>
    typeof value === "string" && value.includes("\n") ? (
      <pre tabIndex={0}>{text(value)}</pre>
    ) : (
      <code>{json(value)}</code>
    );
  return <Pairs entries={Object.entries(args).map(([name, value]) => [name, shownAs(value)])} />;
}

/** One approval covers them all, so none is cut or folded away. */
function Calls({ calls }: { calls: Record<string, Json>[] }) {
  return (
    <ol class="calls">
      {[...calls.entries()].map(([place, args]) => (
        <li key={place}>
          <Arguments args={args} />
        </li>
      ))}
    </ol>
  );
}

function Reply({
  question,
  onReplied,
}: {
  question: Question;
  onReplied: (label: string) => void;
}) {
  const { form, kind, id } = question;
  const [whole, setWhole] = useState(typedReplies.get(id) ?? null);
  const [refusal, setRefusal] = useState<Refusal | null>(null);
  const [isBusy, run] = useActing();
  const frame = useRef<HTMLDivElement>(null);
  const label = (value: Json) =>
    text((kind !== "input" && LABELS[text(value)]) || shown(value, form));
  const send = (filled: Json) =>
    run(async () => {
      try {
        const { value } = await post<{ value: Json }>(`pages/questions/${encodeURIComponent(id)}`, {
          filled,
        });
        typedReplies.delete(id);
        onReplied(label(value));
      } catch (error) {
        const isAboutTheReply =
          error instanceof Refusal && ["bad_field", "invalid_request"].includes(error.code);
        if (!isAboutTheReply) throw error;
        setRefusal(error);
        inputAt(frame.current, error.param ?? "")?.focus();
      }
    });

  const options = optionsOf(form);
  if (options.length > 0 && options.length <= MOST_BUTTONS) {
    return (
      <div class="bar">
        {options.map((value) => (
          <ActButton
            key={json(value)}
            isPrimary={value === "yes"}
            isBusy={isBusy}
            onAct={() => send(value)}
          >
            {label(value)}
          </ActButton>
        ))}
      </div>
    );
  }
  const enter = (input: HTMLElement) => {
    const inputs = [...(frame.current?.querySelectorAll<HTMLElement>("[data-path]") ?? [])];
    const following = inputs[inputs.indexOf(input) + 1];
    if (following) following.focus();
    else send(whole);
  };
  return (
    <div ref={frame}>
      <Input
        field={form}
        path={[]}
        form={{
          whole,
          isReadOnly: false,
          invalid: refusal?.param ?? null,
          onEnter: enter,
          onChange: (path, value) => {
            const typed = withValue(whole, path, value);
            typedReplies.set(id, typed);
            setWhole(typed);
          },
        }}
      />
      <div class="bar">
        <ActButton isPrimary isBusy={isBusy} onAct={() => send(whole)}>
          Reply
        </ActButton>
      </div>
      {refusal && (
        <p class="callout bad" role="alert">
          {refusal.message}
        </p>
      )}
    </div>
  );
}

export function Predicted({ prediction }: { prediction: Prediction }) {
  const unknown = Object.entries(prediction.unknown);
  const classOf = (line: string) => {
    if (/^(\+\+\+|---|@@)/.test(line)) return "muted";
    return { "+": "added", "-": "removed" }[line.charAt(0)];
  };
  return (
    <div>
      {prediction.diff && (
        <pre class="diff" tabIndex={0}>
          {[...prediction.diff.split("\n").entries()].map(([number, line]) => (
            <span key={number} class={classOf(line)}>
              {text(line)}
              {"\n"}
            </span>
          ))}
        </pre>
      )}
      {!prediction.diff && unknown.length === 0 && <p class="muted">The plan changes no file.</p>}
      {prediction.failure && <p class="warn">It fails at {text(prediction.failure)}</p>}
      {unknown.map(([step, why]) => (
        <p key={step} class="warn">
          {text(step === "*" ? `Not tried: ${why}` : `Step ${step} is unknown: ${why}`)}
        </p>
      ))}
    </div>
  );
}
