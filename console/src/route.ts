// The page that the address names. A login link's token is taken out of it at once.

import { logIn } from "./api";
import { Store } from "./store";

export interface Route {
  page: string;
  id: string;
  query: URLSearchParams;
}

function current(): Route {
  const given = new URLSearchParams(location.hash.slice(1)).get("token");
  if (location.hash.startsWith("#token=") && given) {
    logIn(given);
    history.replaceState(null, "", "#/");
  }
  const [path = "", query] = location.hash.slice(2).split("?");
  const [page = "", id = ""] = path.split("/");
  return { page, id, query: new URLSearchParams(query) };
}

export const route = new Store(current());

addEventListener("hashchange", () => route.set(current()));

/** Go to a page, and leave no step behind for the browser's Back. */
export function replaceWith(hash: string): void {
  history.replaceState(null, "", hash);
  route.set(current());
}
