// One request: its source, the drafts side by side, why one won, its plan and its timeline.

import { acting, call, notify, refresh, session, typed } from "./api.js";
import { badge, counted, diagram, h, isObject, named, pairs, percent, section, short, text, tone, when } from "./dom.js";
import { prediction, question } from "./questions.js";

const ENDED = ["done", "failed"];

// `keys` says which values are the same once normalised, so 7.8 and "7.80" are not marked.
function answer(value, own, best) {
  const marked = (shown, differs) => (differs ? h("mark", { title: "Differs from the winner" }, text(shown)) : text(shown));
  if (!isObject(value)) return h("p.answer", {}, marked(value, own && best && own.whole !== best.whole));
  const names = [...new Set([...Object.keys(value), ...Object.keys(best?.fields ?? {})])];
  return pairs(names.map((name) => [text(name),
    marked(Object.hasOwn(value, name) ? value[name] : "(missing)", own && best && own.fields[name] !== best.fields[name]) || "–"]));
}

const checks = (found) => found.length > 0 && h("ul.checks", {}, found.map((each) => {
  const said = each.passed == null ? "abstained" : each.passed ? (each.proves ? "proved" : "passed") : "rejected";
  return h("li", {}, badge(said), ` ${each.name}`, each.reason && h("small.muted", {}, text(each.reason)));
}));

const more = (title, body) => body && h("details", {}, h("summary", {}, title), body);

function draft(each, { keys, decisions, result }, send) {
  const decision = decisions[each.round];
  const [own, best] = [keys[each.id], keys[decision?.winner]];
  const won = each.id && each.id === decision?.winner;
  const rejected = each.checks.some((check) => check.passed === false);
  const same = own && best && own.whole === best.whole;
  const state = each.state === "passed" ? "abstained" : each.state; // on screen, only a check passes
  const verdict = won ? "won" : state !== "drafted" || !decision ? state : rejected ? "rejected" : same ? "agreed" : "lost";
  const hasAnswer = each.kind === "answer" || each.answer != null;
  const recalled = each.recalled.flatMap((from) => [...from.items, from.note].filter(Boolean).map((item) => h("li", {}, `${from.by}: ${text(item)}`)));
  return h(`article.card.draft${won ? ".winner" : each.kind ? "" : ".absent"}`, {},
    h("h3", {}, each.voice.split(/[@#]/)[0], " ", badge(verdict, each.kind || verdict === "failed" ? verdict : "")),
    h("small.muted", {}, each.by, each.attempt > 0 && ` · redraft ${each.attempt}`, each.weight > 0 && ` · weight ${each.weight.toFixed(2)}`),
    hasAnswer && answer(each.answer, own, best),
    each.plan && h("ol.calls", {}, (each.plan.steps ?? []).map((step) =>
      h("li", {}, h("code", {}, step.tool ?? step.delegate ?? "ask"), ` ${named(step.args ?? step.ask ?? "", 90)}`))),
    checks(each.checks),
    !won && !same && !rejected && each.lost_because && h("p.muted", {}, text(each.lost_because)),
    each.recipe && h("p.muted", {}, `Recipe ${each.recipe}, since ${each.recipe_reason}`),
    more("Working", each.working && h("pre", {}, text(each.working))),
    more("Predicted", prediction(each.predicted)),
    more("Recalled", recalled.length > 0 && h("ul", {}, recalled)),
    send && hasAnswer && each.id !== result.winner && !same
      && h("button", { onclick: acting(() => send({ pick: each.id })) }, "Pick this one"));
}

function plan({ steps }) {
  const last = new Map(steps.map((step, n) => [step.id, n]));
  const edges = steps.flatMap((step, n) => [
    ...step.after.map((id) => [last.get(id), n, "after"]),
    ...step.replaced_by.map((id) => [n, last.get(id), "revision"]),
  ]);
  const depth = steps.map(() => 0);
  for (let pass = 0, moved = true; moved && pass < steps.length; pass++) {
    moved = false;
    for (const [from, to] of edges) if (depth[to] <= depth[from]) [depth[to], moved] = [depth[from] + 1, true];
  }
  const node = (step) => h(`div.node.step.${tone(step.state)}`, {},
    h("strong", {}, `${step.id}: ${short(step.goal, 80)}`),
    h("span", {}, badge(step.state), " ", h("code", {}, step.tool ?? step.delegate ?? "ask")),
    step.tool && h("small.muted", {}, named(step.args, 100)),
    step.result != null && h("small", {}, `→ ${named(step.result, 140)}`),
    step.reason && h("small.warn", {}, short(step.reason, 220)));
  const layers = [];
  steps.forEach((step, n) => (layers[depth[n]] ??= { nodes: [] }).nodes.push([n, node(step)]));
  return h("div.card", {}, diagram(layers.filter(Boolean), edges));
}

function timeline(spans) {
  const start = spans[0].start;
  const whole = Math.max(...spans.map((span) => span.end)) - start || 1;
  const took = (seconds) => (seconds < 1 ? `${Math.round(seconds * 1000)} ms` : `${seconds.toFixed(1)} s`);
  return h("ol.card.timeline", {}, spans.map((span) => h("li", {},
    h("span", {}, span.name),
    h("span.track", {}, h(`i.${span.failed ? "failed" : span.name.split(" ")[0]}`, {
      style: { left: `${((span.start - start) / whole) * 100}%`, width: `${((span.end - span.start) / whole) * 100}%` },
    })),
    h("span.muted", {}, took(span.end - span.start)))));
}

function correction({ result, schema, feedback }, send) {
  const given = feedback && !feedback.wrong ? feedback.answer : result.answer;
  const parts = schema?.properties ?? (isObject(given) ? given : null);
  const names = parts ? Object.keys(parts) : ["answer"];
  const was = (name) => (parts ? given?.[name] : given);
  const submit = acting(({ target }) => {
    const values = names.map((name, n) => [name, target.elements[n].value])
      .filter(([name, value]) => !parts || value !== "" || was(name) !== undefined)
      .map(([name, value]) => [name, typed(value, parts ? schema?.properties?.[name] : schema, was(name))]);
    return send({ answer: parts ? Object.fromEntries(values) : values[0][1] });
  });
  return h("form.correction", { onsubmit: submit },
    names.map((name) => {
      const value = was(name) == null ? "" : text(was(name));
      return h("label", {}, name, value.includes("\n") ? h("textarea", { rows: 5 }, value) : h("input", { value, required: !parts }));
    }),
    h("button", {}, "Save the correction"));
}

function verdict(data, send) {
  const { result, feedback } = data;
  const stop = acting(() => call(`api/requests/${result.request}/cancel`, {}).then(refresh));
  return h("div.card", {},
    result.state === "done" && answer(result.answer),
    result.reason && (result.state !== "waiting") && h(result.error ? "p.bad" : "p", {}, h("b", {}, "Why: "), text(result.error ?? result.reason), "."),
    result.confidence != null && h("p", {}, h("b", {}, "Confidence: "), percent(result.confidence)),
    result.plan && checks(result.checks),
    feedback && h("p.callout.good", {}, feedback.wrong ? "Marked as wrong." : `The right answer is on record: ${short(feedback.answer, 300)}`),
    !ENDED.includes(result.state) && h("p.muted", {}, result.state === "cancelled" ? "It was cancelled." : `It is ${result.state}.`),
    session.role === "full" && ["queued", "running", "waiting"].includes(result.state) && h("button", { onclick: stop }, "Cancel it"),
    send && [
      h("div.bar", {},
        result.state === "done" && h("button.primary", { onclick: acting(() => send({ right: true })) }, "It is right"),
        result.state === "done" && h("button", { onclick: acting(() => send({ wrong: true })) }, "It is wrong")),
      more("Correct it", correction(data, send)),
    ]);
}

export const request = {
  load: ({ id }) => call(`pages/requests/${encodeURIComponent(id)}`),
  view(data, { reviewing }) {
    const { summary, source, result } = data;
    const send = session.role === "full" && ENDED.includes(result.state) && (async (body) => {
      await call(`api/requests/${result.request}/feedback`, body);
      if (!reviewing) return notify("Saved."), refresh();
      const { count, queue } = await call("pages/review");
      notify(`Saved. ${count ? `${count} left.` : "That was the last."}`);
      location.hash = count ? `#/review/${queue[0].request}` : "#/review";
    });
    const rounds = Map.groupBy(result.drafts.filter((each) => each.voice !== "written"), (each) => each.round);
    const { usage } = result;
    return [
      h("h1", {}, summary.id ?? summary.name ?? "Request", " ", badge(result.outcome ?? result.state)),
      h("p.muted", {}, `${result.request} · ${when(summary.at)} · ${counted(usage.model_calls, "model call")} · `,
        counted(usage.prompt_tokens + usage.output_tokens, "token")),
      result.pruned && h("p.muted", {}, "Its input, drafts and calls have been pruned."),
      result.questions.map((each) => question(each, false)),
      h("div.split", {},
        section("Source", h("pre.card.source", { tabindex: 0 }, text(source) || `(${summary.media})`)),
        section("Answer", verdict(data, send))),
      result.plan && section("Plan", plan(result.plan)),
      [...rounds].map(([number, drafts]) => section(rounds.size > 1 || number > 1 ? `Drafts of round ${number}` : "Drafts",
        h("div.drafts", {}, drafts.map((each) => draft(each, data, send))))),
      section("Timeline", timeline(data.timeline)),
    ];
  },
};
