// Each voice's track record, and how confidence has compared with results.

import { call } from "./api.js";
import { counted, empty, h, percent, section, svg, table } from "./dom.js";

function plot(bins) {
  const [x, y] = [(share) => 56 + share * 280, (share) => 296 - share * 280];
  const label = (at, words) => svg("text", { "text-anchor": "middle", ...at }, words);
  const most = Math.max(...bins.map((bin) => bin.count));
  const said = (bin) => `At ${percent(bin.confidence)} confidence, ${percent(bin.right)} of ${bin.count} were right.`;
  return svg("svg", { class: "plot", viewBox: "0 0 356 344", role: "img", "aria-label": bins.map(said).join(" ") },
    [0, 0.25, 0.5, 0.75, 1].map((share) => [
      svg("path", { class: "grid", d: `M${x(0)} ${y(share)}H${x(1)}M${x(share)} ${y(0)}V${y(1)}` }),
      label({ x: x(share), y: 314 }, percent(share)),
      label({ x: 48, y: y(share) + 4, "text-anchor": "end" }, percent(share)),
    ]),
    svg("path", { class: "ideal", d: `M${x(0)} ${y(0)}L${x(1)} ${y(1)}` }),
    bins.map((bin) => svg("circle", { cx: x(bin.confidence), cy: y(bin.right), r: 4 + 9 * Math.sqrt(bin.count / most) },
      svg("title", {}, said(bin)))),
    bins.map((bin) => label({ x: x(bin.confidence), y: y(bin.right) + (bin.right > 0.2 ? 28 : -18) }, `${bin.count}`)),
    label({ x: x(0.5), y: 338 }, "Confidence given"),
    label({ transform: `translate(12 ${y(0.5)}) rotate(-90)` }, "Found right"));
}

const record = (each) => each.labelled === 0 ? "–" : h("span.record", {},
  h("span.track", {}, h("i.draft", { style: { width: percent(each.hit_rate) } })),
  `${percent(each.hit_rate)} of ${each.labelled}`);

export const voices = {
  live: false,
  load: () => call("pages/voices"),
  view: ({ voices: found, bins, error }) => [
    h("h1", {}, "Voices"),
    found.length ? table(["Voice", "Right", "Weight", "Drafts", "Rejected", "Decisive", "Model time"], found.map((each) => [
      h("span", {}, h("b", {}, each.voice.split(/[@#]/)[0]), h("small.muted", {}, each.by.join(", "))),
      record(each), each.weight.toFixed(2), `${each.drafts}`, `${each.rejected}`, `${each.changed_answer}`, `${each.model_seconds} s`,
    ])) : empty("No request has been decided yet."),
    section("Confidence against results", bins.length ? h("div.card.beside", {}, plot(bins), h("div", {},
      h("p", {}, "Each circle is the decisions of one band of confidence, with their number beside it. On the dashed line, the confidence was just right; below it, too high."),
      h("p", {}, h("b", {}, `The mean gap is ${(error * 100).toFixed(1)} points`),
        `, over ${counted(bins.reduce((sum, bin) => sum + bin.count, 0), "decision")} with feedback.`)))
      : empty("There is no confidence until ten decisions with like support have had feedback.")),
  ],
};
