// A plan's steps, each below those that it waits for.

import { useMemo } from "preact/hooks";
import { Diagram, type Edge, type Layer } from "../diagram";
import { short, text, when, withNames } from "../format";
import type { Step } from "../types";
import { Badge, More, tone } from "../ui";
import { Arguments } from "./questions";

const SHOWN_ARGUMENTS = 100;

export function Plan({ steps }: { steps: Step[] }) {
  const edges = useMemo(() => edgesOf(steps), [steps]);
  const depths = depthsOf(steps.length, edges);
  const layers: Layer[] = [];
  for (const [place, step] of steps.entries()) {
    const depth = depths[place] ?? 0;
    layers[depth] ??= { key: String(depth), nodes: [] };
    layers[depth].nodes.push({
      key: String(place),
      class: `step ${tone(step.state)}`,
      content: <StepBox step={step} />,
    });
  }
  return <Diagram layers={layers.filter(Boolean)} edges={edges} />;
}

/** By the steps' places, since a revised step and its successor may share an id. */
function edgesOf(steps: Step[]): Edge[] {
  const latest = new Map(steps.map((step, place) => [step.id, String(place)]));
  return steps.flatMap((step, place) => [
    ...step.after.map((id) => ({ from: latest.get(id) ?? "", to: String(place) })),
    ...step.replaced_by.map((id) => ({
      from: String(place),
      to: latest.get(id) ?? "",
      isDashed: true,
    })),
  ]);
}

function depthsOf(count: number, edges: Edge[]): number[] {
  const depths = new Array<number>(count).fill(0);
  const known = edges.filter((edge) => edge.from && edge.to);
  let hasMoved = true;
  for (let pass = 0; hasMoved && pass < count; pass++) {
    hasMoved = false;
    for (const edge of known) {
      const least = (depths[Number(edge.from)] ?? 0) + 1;
      if ((depths[Number(edge.to)] ?? 0) >= least) continue;
      depths[Number(edge.to)] = least;
      hasMoved = true;
    }
  }
  return depths;
}

function StepBox({ step }: { step: Step }) {
  const args = withNames(step.args, SHOWN_ARGUMENTS);
  return (
    <>
      <strong>
        {text(step.id)}: {short(step.goal, 80)}
      </strong>
      <span>
        <Badge word={step.state} /> <code>{text(step.tool ?? step.delegate ?? "ask")}</code>
      </span>
      {step.tool && <small class="muted">{args}</small>}
      {step.tool && args.length >= SHOWN_ARGUMENTS && (
        <More title="All arguments">
          <Arguments args={step.args} />
        </More>
      )}
      {step.responses.map((response) => (
        <small key={response.question} class="response">
          {replyInWords(response)} by {text(response.user ?? "someone")}, {when(response.at)}
        </small>
      ))}
      {step.result !== null && <small>→ {withNames(step.result, 140)}</small>}
      {step.reason && <small class="warn">{short(step.reason, 220)}</small>}
    </>
  );
}

function replyInWords({ kind, value }: Step["responses"][number]): string {
  if (kind !== "approval") return `Answered "${short(value, 60)}"`;
  return value === "yes" ? "Approved" : "Refused";
}
