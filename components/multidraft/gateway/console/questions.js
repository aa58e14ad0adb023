// What waits for the operator.

import { acting, call, notify, refresh, session, typed } from "./api.js";
import { badge, empty, h, json, pairs, text, when } from "./dom.js";

const TITLES = { approval: "Approve", unknown: "Did it happen?", input: "A question" };
const LABELS = { yes: "Approve", no: "Refuse", done: "It happened", retry: "Run it again", fail: "Give the step up" };

export function prediction(predicted) {
  if (!predicted) return null;
  const unknown = Object.entries(predicted.unknown);
  const kind = (line) => (/^(\+\+\+|---|@@)/.test(line) ? "muted" : { "+": "added", "-": "removed" }[line[0]] ?? "same");
  return h("div.prediction", {},
    predicted.diff ? h("pre.diff", { tabindex: 0 }, predicted.diff.split("\n").map((line) => h(`span.${kind(line)}`, {}, text(line), "\n")))
      : !unknown.length && h("p.muted", {}, "The plan changes no file."),
    predicted.failure && h("p.warn", {}, `It fails at ${predicted.failure}`),
    unknown.map(([step, why]) => h("p.warn", {}, step === "*" ? `Not tried: ${why}` : `Step ${step} is unknown: ${why}`)));
}

// A text of several lines is easier to read as it is. Anything else is JSON, so that its end shows.
const argument = (value) =>
  typeof value === "string" && value.includes("\n") ? h("pre", { tabindex: 0 }, text(value)) : h("code", {}, json(value));

function controls(each) {
  const send = (value) => call(`api/questions/${encodeURIComponent(each.id)}`, { value }).then(() => {
    notify(`Recorded: ${each.kind === "input" ? text(value) : LABELS[value]}.`);
    refresh();
  });
  const options = each.schema.enum ?? (each.schema.type === "boolean" && [true, false]);
  if (options) {
    return h("div.bar", {}, options.map((value) =>
      h(value === "yes" ? "button.primary" : "button", { onclick: acting(() => send(value)) },
        each.kind === "input" ? text(value) : LABELS[value])));
  }
  return h("form.bar", { onsubmit: acting(({ target }) => send(typed(target.elements.value.value, each.schema))) },
    h("input", { name: "value", required: true, "aria-label": "Your reply", placeholder: each.schema.type ?? json(each.schema) }),
    h("button.primary", {}, "Reply"));
}

export const question = (each, linked = true) =>
  h("article.card.question", {},
    h("h3", {}, TITLES[each.kind], each.tool && [" ", h("code", {}, each.tool), " ", badge(each.effect)]),
    each.kind !== "approval" && h("p.asked", {}, text(each.message)),
    pairs([
      ["Step", `${each.step}: ${text(each.goal)}`],
      ["Asks since", each.kind === "approval" && text(each.message)],
      ["Arguments", each.args && pairs(Object.entries(each.args).map(([name, value]) => [text(name), argument(value)]))],
      ["Predicted", prediction(each.predicted)],
      ["Request", linked && h("a", { href: `#/requests/${each.request}` }, each.request)],
      ["Expires", each.expires_at && when(each.expires_at)],
    ]),
    session.role === "full" && controls(each));

export const questions = {
  load: () => call("api/questions"),
  view: (found) => [
    h("h1", {}, "Questions"),
    found.length ? found.map((each) => question(each)) : empty("Nothing waits for you."),
  ],
};
