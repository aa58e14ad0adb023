// The requests, and the queue of those to review.

import { acting, call, session } from "./api.js";
import { badge, counted, empty, h, percent, short, table, when } from "./dom.js";

const STATES = "running waiting failed cancelled verified agreed unconfirmed disputed".split(" ");
const link = (page, each) =>
  h("a", { href: `#/${page}/${each.request}` }, each.id && h("b", {}, `${each.id} `),
    each.text !== each.id && short(each.text, 90));

function filters(query) {
  const search = (event) => {
    event.preventDefault();
    const wanted = [...new FormData(event.currentTarget)].filter(([, value]) => value);
    location.hash = `#/requests?${new URLSearchParams(wanted)}`;
  };
  return h("form.bar", { role: "search", onsubmit: search },
    h("input", { name: "search", type: "search", value: query.get("search") ?? "",
      placeholder: "Search inputs, answers and ids", "aria-label": "Search" }),
    h("select", { name: "state", "aria-label": "State or outcome" },
      h("option", { value: "" }, "any state"),
      STATES.map((name) => h("option", { selected: name === query.get("state") }, name))),
    h("button", {}, "Search"));
}

const asking = () => h("form.bar", {
  onsubmit: acting(async ({ target }) => {
    const { request } = await call("api/requests", { text: target.elements.text.value });
    location.hash = `#/requests/${request}`;
  }),
}, h("input", { name: "text", required: true, placeholder: "Ask something", "aria-label": "A new request" }),
h("button.primary", {}, "Ask"));

export const requests = {
  load: ({ query }) => call(`api/requests?limit=25&${query}`),
  view({ requests: found, before }, { query }) {
    const page = (at) => {
      const next = new URLSearchParams(query);
      at ? next.set("before", at) : next.delete("before");
      return `#/requests?${next}`;
    };
    const none = before ? "None of the last 5,000 matches." : query.size ? "No request matches." : "There are no requests yet.";
    return [
      h("div.title", {}, h("h1", {}, "Requests"), session.role === "full" && asking()),
      filters(query),
      found.length ? table(["Input", "Answer", "Outcome", "Confidence", "Asked"], found.map((each) => [
        link("requests", each),
        each.state === "done" ? short(each.answer, 70) : "–",
        badge(each.outcome ?? each.state),
        percent(each.confidence),
        h("span.muted.nowrap", {}, when(each.at)),
      ])) : empty(none),
      h("p.pager", {},
        query.has("before") && h("a", { href: page(null) }, "← Newest"),
        before && h("a", { href: page(before) }, "Older →")),
    ];
  },
};

export const review = {
  live: false,
  load: () => call("pages/review"),
  view: ({ count, queue }) => [
    h("div.title", {}, h("h1", {}, "Review"),
      count > 0 && h("a.button.primary", { href: `#/review/${queue[0].request}` }, "Start with the first")),
    count ? [
      h("p.muted", {}, `${counted(count, "answer")}: the doubtful ones, and a tenth of the accepted ones as spot checks.`),
      table(["Input", "Answer", "Why"], queue.map((each) =>
        [link("review", each), each.answer == null ? "–" : short(each.answer, 70), badge(each.why)])),
    ] : empty("Nothing needs review."),
  ],
};
