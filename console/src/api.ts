// Calls to the gateway, and what they show of it: whether it answers, and who is logged in.

import { isSafeNumber, LosslessNumber, parse, stringify } from "lossless-json";
import { Store } from "./store";
import type { Role, Session } from "./types";

const PATIENCE = 8_000;
const LONG_PATIENCE = 600_000;
export const WRONG_TOKEN = "That token is not right.";
const ROLES: Role[] = ["viewer", "reviewer", "operator"];

/** It is kept for this origin alone: a cookie would go to every port. */
export const token = new Store(localStorage.getItem("token"));
export const session = new Store<Session | null>(null);
export const whyLoggedOut = new Store("");
/** When the gateway was first found not to answer, if it still does not. */
export const lostSince = new Store<Date | null>(null);

export function logIn(value: string): void {
  localStorage.setItem("token", value);
  whyLoggedOut.set("");
  token.set(value);
}

export function logOut(why: string): void {
  localStorage.removeItem("token");
  whyLoggedOut.set(why);
  session.set(null);
  token.set(null);
}

addEventListener("storage", () => {
  const stored = localStorage.getItem("token");
  if (stored === token.get()) return;
  // Every tab tries a new token, and another may be the first to be refused.
  const why = session.get() ? "You were logged out in another tab." : WRONG_TOKEN;
  session.set(null);
  whyLoggedOut.set(stored ? "" : why);
  token.set(stored);
});

export function may(needed: Role): boolean {
  const own = session.get();
  return own !== null && ROLES.indexOf(own.role) >= ROLES.indexOf(needed);
}

export class Refusal extends Error {
  constructor(
    message: string,
    readonly code: string,
    readonly param: string | null = null,
  ) {
    // A message may begin with a name, which stays as it is spelled.
    super(
      message.replace(
        /^(the|this|that|there|an?)(?= )/,
        (word) => word.charAt(0).toUpperCase() + word.slice(1),
      ),
    );
  }
}

export function refusalOf(error: unknown): Refusal {
  return error instanceof Refusal ? error : new Refusal(String(error), "page");
}

export function get<T>(path: string): Promise<T> {
  return exchange(path, {}, PATIENCE, readJson<T>);
}

export function post<T>(path: string, body: object, keepalive = false): Promise<T> {
  return exchange(
    path,
    { method: "POST", body: stringify(body), keepalive },
    PATIENCE,
    readJson<T>,
  );
}

export function getBlob(path: string): Promise<Blob> {
  return exchange(path, {}, LONG_PATIENCE, (response) => response.blob());
}

export async function download(path: string, name: string): Promise<void> {
  const content = new Blob([await getBlob(path)], { type: "application/octet-stream" });
  const link = document.createElement("a");
  link.href = URL.createObjectURL(content);
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), LONG_PATIENCE);
}

/** Unlike `fetch`, this tells how much of the file has been sent. */
export function send<T>(path: string, file: Blob, onProgress: (sent: number) => void): Promise<T> {
  const given = token.get();
  return new Promise((resolve, reject) => {
    const call = new XMLHttpRequest();
    call.open("POST", path);
    call.timeout = LONG_PATIENCE;
    call.setRequestHeader("Authorization", `Bearer ${given}`);
    call.upload.onprogress = (event) => onProgress(event.loaded);
    call.onloadend = () => {
      try {
        if (call.status !== 200) throw refusalIn(call.status, call.responseText, given);
        resolve(parseExactly<T>(call.responseText));
      } catch (error) {
        reject(error instanceof Refusal ? error : lost(true));
      }
    };
    call.send(file);
  });
}

async function exchange<T>(
  path: string,
  options: RequestInit,
  patience: number,
  read: (response: Response) => Promise<T>,
): Promise<T> {
  const given = token.get();
  try {
    const response = await fetch(path, {
      ...options,
      headers: { Authorization: `Bearer ${given}` },
      signal: AbortSignal.timeout(patience),
    });
    if (!response.ok) throw refusalIn(response.status, await response.text(), given);
    const reply = await read(response);
    lostSince.set(null);
    return reply;
  } catch (error) {
    throw error instanceof Refusal ? error : lost(options.method === "POST");
  }
}

/** Throws if the text is not the gateway's own, as when a proxy answers for it. */
function refusalIn(status: number, text: string, given: string | null): Refusal {
  const { message, code, param } = JSON.parse(text).error;
  const refusal = new Refusal(message, code, param);
  lostSince.set(null);
  if (status === 401 && given !== null && given === token.get()) {
    logOut(session.get() ? "Your login has ended." : WRONG_TOKEN);
  }
  return refusal;
}

function lost(wasAnAct: boolean): Refusal {
  lostSince.set(lostSince.get() ?? new Date());
  const outcome = wasAnAct ? " This may not have been saved. Try again once it is back." : "";
  return new Refusal(`The server does not answer.${outcome}`, "lost");
}

async function readJson<T>(response: Response): Promise<T> {
  return parseExactly(await response.text());
}

function parseExactly<T>(text: string): T {
  const exact = (digits: string) =>
    isSafeNumber(digits) ? Number(digits) : new LosslessNumber(digits);
  return parse(text, null, exact) as T;
}
