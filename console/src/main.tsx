// Logging in, the frame around every page, and choosing the page.

import { render } from "preact";
import { useCallback, useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import {
  get,
  logIn,
  logOut,
  lostSince,
  may,
  refusalOf,
  session,
  token,
  WRONG_TOKEN,
  whyLoggedOut,
} from "./api";
import { EVERY, notice, notify, useLeavingWarning, useRepeated } from "./hooks";
import { Components } from "./pages/components";
import { History } from "./pages/history";
import { Overview } from "./pages/overview";
import { Questions } from "./pages/questions";
import { Request } from "./pages/request";
import { Requests } from "./pages/requests";
import { Rows } from "./pages/rows";
import { Upload } from "./pages/upload";
import { Review } from "./review/queue";
import { Row } from "./review/row";
import { type Route, route } from "./route";
import { useStore } from "./store";
import type { Role, Session } from "./types";
import { Title } from "./ui";
import { isUnsent, transfers } from "./uploading";
import "./styles/base.css";
import "./styles/pages.css";
import "./styles/form.css";
import "./styles/review.css";

const GOOD_NEWS_SHOWN = 4_000;
const LINKS: { page: string; label: string; needs: Role }[] = [
  { page: "", label: "Overview", needs: "viewer" },
  { page: "upload", label: "Upload", needs: "reviewer" },
  { page: "review", label: "Review", needs: "reviewer" },
  { page: "rows", label: "Rows", needs: "viewer" },
  { page: "questions", label: "Questions", needs: "viewer" },
  { page: "requests", label: "Requests", needs: "viewer" },
  { page: "history", label: "History", needs: "viewer" },
  { page: "components", label: "Components", needs: "viewer" },
];

function App() {
  const given = useStore(token);
  const own = useStore(session);
  const where = useStore(route);
  const isLost = useStore(lostSince) !== null;
  const main = useRef<HTMLElement>(null);
  useSession(given);
  useLeavingWarning(useStore(transfers).some(isUnsent));
  useLayoutEffect(() => {
    scrollTo(0, 0);
    if (!main.current?.contains(document.activeElement)) main.current?.focus();
    if (notice.get()?.isBad) notice.set(null);
  }, [where.page, where.id]);
  return (
    <>
      <button type="button" class="skip" onClick={() => main.current?.focus()}>
        Skip to the page
      </button>
      <Header own={own} page={where.page} />
      <main ref={main} tabIndex={-1} class={isLost ? "stale" : undefined}>
        {given === null ? <Login /> : own && <Page key={own.user} where={where} />}
      </main>
      <Messages />
    </>
  );
}

/** This is also how a page finds that its server is lost, and that it is back. */
function useSession(given: string | null): void {
  const load = useCallback(
    async (isWanted: () => boolean) => {
      if (given === null) return;
      try {
        const own = await get<Session>("pages/session");
        if (isWanted()) session.set(own);
      } catch (error) {
        const refusal = refusalOf(error);
        const isSaidElsewhere = ["lost", "invalid_api_key"].includes(refusal.code);
        if (!isSaidElsewhere) notify(refusal.message, true);
      }
    },
    [given],
  );
  useRepeated(load, EVERY);
}

function Page({ where }: { where: Route }) {
  const { page, id, query } = where;
  if (page === "upload" && may("reviewer")) return <Upload />;
  if (page === "review" && may("reviewer")) return <Review number={Number(id) || null} />;
  if (page === "rows") return id ? <Row key={id} number={Number(id)} /> : <Rows query={query} />;
  if (page === "questions") return <Questions />;
  if (page === "requests") return id ? <Request key={id} id={id} /> : <Requests query={query} />;
  if (page === "history") return <History query={query} />;
  if (page === "components") return <Components />;
  return <Overview />;
}

function Header({ own, page }: { own: Session | null; page: string }) {
  const counts: Record<string, number | undefined> = {
    questions: own?.questions,
    components: own?.restarts,
  };
  const leave = () => {
    logOut("");
    location.reload(); // so that nothing of this person's stays in the tab
  };
  return (
    <header>
      <div class="brand">
        <strong>multidraft</strong> <span class="muted">{own?.job}</span>
      </div>
      <nav aria-label="Pages">
        {LINKS.filter((link) => may(link.needs)).map((link) => (
          <a key={link.page} href={`#/${link.page}`} aria-current={link.page === page && "page"}>
            {link.label}
            {Boolean(counts[link.page]) && <span class="count">{counts[link.page]}</span>}
          </a>
        ))}
      </nav>
      <div class="tools">
        {own && (
          <span class="muted who">
            {own.user} · {own.role}
          </span>
        )}
        <ThemeButton />
        {own && (
          <button type="button" class="quiet" onClick={leave}>
            Log out
          </button>
        )}
      </div>
    </header>
  );
}

function ThemeButton() {
  const ofTheSystem = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const [theme, setTheme] = useState(localStorage.getItem("theme") ?? ofTheSystem);
  const other = theme === "dark" ? "light" : "dark";
  useLayoutEffect(() => {
    document.documentElement.dataset.theme = theme;
  }, [theme]);
  const change = () => {
    localStorage.setItem("theme", other);
    setTheme(other);
  };
  return (
    <button type="button" class="quiet" onClick={change}>
      {other === "dark" ? "Dark" : "Light"}
    </button>
  );
}

function Login() {
  const why = useStore(whyLoggedOut);
  const [typed, setTyped] = useState("");
  const submit = (event: Event) => {
    event.preventDefault();
    const given = typed.trim();
    if (/^[!-~]+$/.test(given)) logIn(given);
    else logOut(WRONG_TOKEN);
  };
  return (
    <>
      <Title>Log in</Title>
      {why && (
        <p class="callout warn" role="alert">
          {why}
        </p>
      )}
      <p class="muted">
        Give the token that <code>multidraft user add</code> printed for you, or open a link that{" "}
        <code>multidraft serve</code> printed.
      </p>
      <form class="bar" onSubmit={submit}>
        <input
          type="password"
          aria-label="Token"
          required
          value={typed}
          onInput={(event) => setTyped(event.currentTarget.value)}
        />
        <button type="submit" class="primary">
          Log in
        </button>
      </form>
    </>
  );
}

/** They lie over the page, so that nothing moves under the pointer when one comes. */
function Messages() {
  const since = useStore(lostSince);
  const said = useStore(notice);
  useEffect(() => {
    if (said === null || said.isBad) return;
    const timer = setTimeout(() => notice.set(null), GOOD_NEWS_SHOWN);
    return () => clearTimeout(timer);
  }, [said]);
  return (
    <div class="messages">
      {since && (
        <p class="callout bad" role="alert">
          No answer from the server since {since.toLocaleTimeString()}. This page may be out of
          date. It goes on by itself when the server is back, with what you have typed.
        </p>
      )}
      <div role="status">
        {said && (
          <p class={`callout ${said.isBad ? "bad" : "good"}`}>
            {said.words}{" "}
            {said.isBad && (
              <button type="button" class="quiet" onClick={() => notice.set(null)}>
                Close
              </button>
            )}
          </p>
        )}
      </div>
    </div>
  );
}

render(<App />, document.body);
