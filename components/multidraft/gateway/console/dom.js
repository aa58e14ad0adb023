// Building the page. Text only ever becomes text nodes: nothing here parses markup.

const SVG = "http://www.w3.org/2000/svg";

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(node.style, value);
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  node.append(...children.flat(9).filter((child) => child != null && child !== false && child !== ""));
  return node;
}

export function h(tag, attributes = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const node = filled(document.createElement(name), attributes, children);
  node.classList.add(...classes);
  return node;
}

export const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS(SVG, tag), attributes, children);

// Marks that turn text around are shown, so that an argument cannot pass for another.
const visible = (text) =>
  text.replace(/[\u202a-\u202e\u2066-\u2069]/g, (c) => `\\u${c.charCodeAt(0).toString(16)}`);
export const json = (value) => visible(JSON.stringify(value ?? null));
export const text = (value) => (typeof value === "string" ? visible(value) : json(value));
export const isObject = (value) => value !== null && typeof value === "object" && !Array.isArray(value);
export const short = (value, most = 120) => {
  const whole = isObject(value) ? Object.values(value).map(text).join(" · ") : text(value);
  return whole.length > most ? `${whole.slice(0, most - 1)}…` : whole;
};
export const named = (value, most) =>
  short(isObject(value) ? Object.entries(value).map(([key, part]) => `${key}: ${text(part)}`).join(" · ") : value, most);
export const percent = (share) => (share == null ? "–" : `${Math.min(Math.round(share * 100), share < 1 ? 99 : 100)}%`);
export const when = (at) =>
  new Date(at * 1000).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
export const counted = (count, noun) => `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;

const TONES = {
  good: "verified agreed done won idle proved passed",
  warn: "unconfirmed disputed waiting blocked unknown revised starting stopping write",
  bad: "failed dead unresponsive rejected destructive",
  busy: "running working",
};
export const tone = (word) => Object.keys(TONES).find((key) => TONES[key].split(" ").includes(word)) ?? "plain";
export const badge = (word, as = word) => word && h(`span.badge.${tone(as)}`, {}, word);
export const empty = (words) => h("p.empty", {}, words);
export const section = (title, ...children) => h("section", {}, h("h2", {}, title), ...children);

// On a phone each row becomes a card, whose cells take their labels from the header.
export const table = (header, rows) =>
  h("table", {},
    h("thead", {}, h("tr", {}, header.map((name) => h("th", { scope: "col" }, name)))),
    h("tbody", {}, rows.map((row) =>
      h("tr", {}, row.map((cell, n) => h("td", { "data-label": header[n] }, cell))))));

export const pairs = (entries) =>
  h("dl", {}, entries.filter(([, value]) => value != null && value !== false && value !== "")
    .map(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]));

// Rows of boxes, joined by arrows that are drawn again whenever the boxes move.
export function diagram(layers, edges) {
  const lines = svg("svg", { class: "edges", "aria-hidden": "true" });
  const boxes = new Map(layers.flatMap((layer) => layer.nodes));
  const whole = h("div.diagram", {}, lines, layers.map((layer) =>
    h("div.layer", {}, layer.title && h("h3", {}, layer.title),
      h("div.nodes", {}, layer.nodes.map(([, node]) => node)))));
  const observer = new ResizeObserver(() => {
    if (!whole.isConnected) return observer.disconnect();
    const frame = whole.getBoundingClientRect();
    lines.replaceChildren(...edges.filter(([a, b]) => boxes.has(a) && boxes.has(b)).flatMap(([a, b, kind]) => {
      const [from, to] = [a, b].map((key) => boxes.get(key).getBoundingClientRect());
      const [x1, x2] = [from, to].map((box) => box.left + box.width / 2 - frame.left);
      const [y1, y2] = [from.bottom - frame.top, to.top - frame.top - 6];
      const bend = Math.min(24, (y2 - y1) / 2);
      return [
        svg("path", { class: kind, d: `M${x1} ${y1}C${x1} ${y1 + bend} ${x2} ${y2 - bend} ${x2} ${y2}` }),
        svg("path", { class: "head", d: `M${x2 - 4} ${y2}h8l-4 6z` }),
      ];
    }));
  });
  observer.observe(whole);
  return whole;
}
