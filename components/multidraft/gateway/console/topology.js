// The running topology: each component with its state and lag.

import { call } from "./api.js";
import { badge, counted, diagram, h, section, tone } from "./dom.js";

const LAYERS = { perception: "Perception", reason_plan: "Reason/Plan", action: "Action" };

function node(each, role) {
  const lag = Object.values(each.cursors).reduce((sum, cursor) => sum + cursor.lag, 0);
  const counts = ["percepts", "drafts", "done", "failed", "episodes", "queries", "plans"]
    .filter((name) => each.counters[name]).map((name) => `${each.counters[name]} ${name}`);
  return [each.name, h(`div.node.${tone(each.flags.length ? "blocked" : each.state)}`, {},
    h("strong", {}, each.name.split(/(?<=_)/).map((part) => [part, h("wbr")])),
    role && h("span.muted", {}, role),
    h("span", {}, badge(each.state), " ", h(lag ? "b" : "span.muted", {}, `lag ${lag}`)),
    counts.length > 0 && h("small.muted", {}, counts.join(", ")))];
}

export const topology = {
  async load() {
    const found = await call("pages/topology");
    for (const each of found.status) {  // what changes with every poll would redraw the page
      delete each.uptime_s;
      delete each.counters.calls;
    }
    return found;
  },
  view({ model, roles, edges, status }) {
    const nodes = (wanted) => status.filter(wanted).map((each) => node(each, roles[each.name]));
    const layers = Object.entries(LAYERS).map(([kind, title]) => ({ title, nodes: nodes((e) => e.kind === kind) }));
    const troubles = status.flatMap((each) =>
      [each.error, ...each.flags].filter(Boolean).map((words) => h("li", {}, h("b", {}, each.name), ` ${words}`)));
    return [
      h("h1", {}, "Topology"),
      h("p.muted", {}, counted(status.length, "component"), model && ` · ${model}`,
        " · lag is the rows that one has yet to read"),
      troubles.length > 0 && h("ul.callout.warn", {}, troubles),
      h("div.card", {}, diagram(layers.filter((layer) => layer.nodes.length), edges)),
      section("Beside the pipeline", h("div.nodes.loose", {}, nodes((e) => !LAYERS[e.kind]).map(([, box]) => box))),
    ];
  },
};
