// The running topology: each component with its state, its lag and its restarts.

import { Fragment } from "preact";
import { useMemo } from "preact/hooks";
import { Diagram } from "../diagram";
import { counted, sum, text, when } from "../format";
import { useLive } from "../hooks";
import type { Snapshot } from "../types";
import { Badge, Loading, Section, Title, tone } from "../ui";

const LAYERS: Record<string, string> = {
  perception: "Perception",
  reason_plan: "Reason/Plan",
  action: "Action",
};
const COUNTERS = ["percepts", "drafts", "done", "failed", "episodes", "queries", "plans"];

interface TopologyPage {
  model: string | null;
  roles: Record<string, string>;
  edges: [string, string][];
  status: Snapshot[];
}

export function Components() {
  const state = useLive<TopologyPage>("pages/topology");
  return (
    <>
      <Title>Components</Title>
      <Loading state={state} />
      {state.data && <Topology page={state.data} />}
    </>
  );
}

function Topology({ page }: { page: TopologyPage }) {
  const { status, roles } = page;
  const edges = useMemo(() => page.edges.map(([from, to]) => ({ from, to })), [page]);
  const nodeOf = (snapshot: Snapshot) => ({
    key: snapshot.name,
    class: snapshot.flags.length > 0 ? "warn" : tone(snapshot.state),
    content: <ComponentBox snapshot={snapshot} does={roles[snapshot.name]} />,
  });
  const layers = Object.entries(LAYERS).map(([key, title]) => ({
    key,
    title,
    nodes: status.filter((snapshot) => snapshot.kind === key).map(nodeOf),
  }));
  const beside = status.filter((snapshot) => !LAYERS[snapshot.kind]).map(nodeOf);
  const troubles = status.flatMap((snapshot) =>
    troublesOf(snapshot).map((words) => [snapshot.name, words]),
  );
  const facts = [
    counted(status.length, "component"),
    page.model,
    "lag is the rows that one has yet to read",
  ];
  return (
    <>
      <p class="muted">{facts.filter(Boolean).join(" · ")}</p>
      {troubles.length > 0 && (
        <ul class="callout warn">
          {troubles.map(([name, words]) => (
            <li key={`${name} ${words}`}>
              <b>{name}</b> {text(words)}
            </li>
          ))}
        </ul>
      )}
      <Diagram layers={layers.filter((layer) => layer.nodes.length > 0)} edges={edges} />
      <Section title="Beside the pipeline">
        <div class="nodes loose">
          {beside.map((node) => (
            <div key={node.key} class={`node ${node.class}`}>
              {node.content}
            </div>
          ))}
        </div>
      </Section>
    </>
  );
}

function troublesOf({ error, flags, restarts }: Snapshot): string[] {
  const troubles = error ? [error, ...flags] : [...flags];
  if (restarts) {
    troubles.push(
      `was restarted ${counted(restarts.count, "time")}, last at ${when(restarts.at)}: ${restarts.cause}`,
    );
  }
  return troubles;
}

function ComponentBox({ snapshot, does }: { snapshot: Snapshot; does?: string }) {
  const { name, counters, restarts } = snapshot;
  const lag = sum(Object.values(snapshot.cursors).map((cursor) => cursor.lag));
  const counts = COUNTERS.filter((counter) => counters[counter]).map(
    (counter) => `${counters[counter]} ${counter}`,
  );
  return (
    <>
      <strong>
        {[...name.split(/(?<=_)/).entries()].map(([place, part]) => (
          <Fragment key={place}>
            {part}
            <wbr />
          </Fragment>
        ))}
      </strong>
      {does && <span class="muted">{does}</span>}
      <span>
        <Badge word={snapshot.state} /> {lag ? <b>lag {lag}</b> : <span class="muted">lag 0</span>}
      </span>
      {restarts && <small class="warn">{counted(restarts.count, "restart")}</small>}
      {counts.length > 0 && <small class="muted">{counts.join(", ")}</small>}
    </>
  );
}
