// Logging in, choosing the page, and keeping it current.

import { call, notify, session, token } from "./api.js";
import { h } from "./dom.js";
import { requests, review } from "./lists.js";
import { questions } from "./questions.js";
import { request } from "./request.js";
import { topology } from "./topology.js";
import { voices } from "./voices.js";

const EVERY = 2000;
const PAGES = { "": topology, requests, review, questions, voices };
const $ = (selector) => document.querySelector(selector);
let shown = { hash: null, data: null };
let turn = 0;

function login() {
  const submit = (event) => {
    event.preventDefault();
    token.set(event.target.elements.token.value.trim());
    show(true);
  };
  return [
    h("h1", {}, "Log in"),
    h("p.muted", {}, "Open the link that multidraft serve printed, or give its token."),
    h("form.bar", { onsubmit: submit },
      h("input", { name: "token", type: "password", "aria-label": "Token", required: true }),
      h("button.primary", {}, "Log in")),
  ];
}

function frame(own, name) {
  session.role = own?.role;
  $("nav").hidden = $("#logout").hidden = !own;
  $("#job").textContent = own ? own.name + (own.role === "read" ? " (read-only)" : "") : "";
  $("#waiting").hidden = !own?.questions;
  $("#waiting").textContent = own?.questions ?? "";
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#/${name}` ? "page" : null;
  }
}

// A page is drawn again only if its data has changed, and never under someone who is typing.
function draw(nodes, hash, data) {
  const main = $("main");
  const isNew = hash !== shown.hash;
  const stops = () => [...main.querySelectorAll("a, button, input, select, textarea, summary")];
  const focused = stops().indexOf(document.activeElement);
  const open = [...main.querySelectorAll("details")].map((each) => each.open);
  main.replaceChildren(...nodes.flat(9).filter(Boolean));
  shown = { hash, data };
  document.title = `${main.querySelector("h1")?.textContent ?? ""} · multidraft`;
  if (isNew) {
    scrollTo(0, 0);
    return main.focus({ preventScroll: true });
  }
  main.querySelectorAll("details").forEach((each, n) => (each.open = open[n] ?? false));
  // Never a button that has taken a pressed one's place: a second Enter would approve it.
  const again = stops()[focused];
  if (focused >= 0) (again && again.tagName !== "BUTTON" ? again : main).focus({ preventScroll: true });
}

const isEdited = () =>
  [...$("main").querySelectorAll("input, textarea")].some((each) => each.value !== each.defaultValue);

async function show(forced) {
  if (location.hash.startsWith("#token=")) {
    token.set(decodeURIComponent(location.hash.slice(7)));
    history.replaceState(null, "", "#/");
  }
  const [own, hash] = [++turn, location.hash];
  const [path, query] = hash.slice(2).split("?");
  const [name, id] = path.split("/");
  const page = id ? request : (PAGES[name] ?? topology);
  const where = { id, query: new URLSearchParams(query), reviewing: name === "review" };
  try {
    if (!token.get()) throw Object.assign(new Error(), { status: 401 });
    const about = await call("pages/session");
    const data = forced || page.live !== false ? await page.load(where) : null;
    if (own !== turn) return;
    frame(about, name);
    if ($("#notice").dataset.loading) notify("");
    delete $("#notice").dataset.loading;
    const print = JSON.stringify(data);
    if (forced || (data && print !== shown.data && !isEdited())) draw(page.view(data, where), hash, print);
  } catch (error) {
    if (own !== turn) return;
    $("#notice").dataset.loading = "failed";
    if (error.status !== 401) {
      if (forced && error.status) draw([h("h1", {}, "Nothing here")], hash, null);
      return notify(error.message, true);
    }
    if (token.get()) notify("That token is not right.", true);
    token.set(null);
    frame(null, name);
    if (shown.hash !== "login") draw(login(), "login", null);
  }
}

function theme(next) {
  const isDark = (document.documentElement.dataset.theme ?? "") === "dark";
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  if (next) localStorage.setItem("theme", isDark ? "light" : "dark");
  const now = (document.documentElement.dataset.theme = localStorage.getItem("theme") ?? system);
  $("#theme").textContent = now === "dark" ? "Light" : "Dark";
}

async function poll() {
  if (!document.hidden && token.get() && shown.hash === location.hash) await show(false);
  else if (token.get() && shown.hash === null) await show(true);
  setTimeout(poll, EVERY);
}

$("#theme").addEventListener("click", () => theme(true));
$("#skip").addEventListener("click", () => $("main").focus());
$("#logout").addEventListener("click", () => (token.set(null), show(true)));
document.addEventListener("click", (event) => event.target.closest("a") && notify(""));
addEventListener("hashchange", () => show(true));
addEventListener("refresh", () => show(true));
theme(false);
show(true).then(() => setTimeout(poll, EVERY));
