// Values as text.

import { LosslessNumber, stringify } from "lossless-json";
import type { Json, JsonObject } from "./types";

export function isObject(value: Json | undefined): value is JsonObject {
  const isPlain = !Array.isArray(value) && !(value instanceof LosslessNumber);
  return value !== null && typeof value === "object" && isPlain;
}

/** Marks that turn text around are shown, so that one argument cannot pass for another. */
function visible(words: string): string {
  const spelled = (mark: string) => `\\u${mark.charCodeAt(0).toString(16)}`;
  return words.replace(/[\u202a-\u202e\u2066-\u2069]/g, spelled);
}

export function json(value: Json | undefined): string {
  return visible(stringify(value ?? null) ?? "");
}

export function text(value: Json | undefined): string {
  return typeof value === "string" ? visible(value) : json(value);
}

export function textOrDash(value: Json | undefined): string {
  return value === null || value === undefined || value === "" ? "–" : text(value);
}

export function short(value: Json | undefined, most = 120): string {
  const whole = isObject(value) ? Object.values(value).map(textOrDash).join(" · ") : text(value);
  return whole.length > most ? `${whole.slice(0, most - 1)}…` : whole;
}

export function withNames(value: Json | undefined, most: number): string {
  if (!isObject(value)) return short(value, most);
  const parts = Object.entries(value).map(([name, part]) => `${name}: ${text(part)}`);
  return short(parts.join(" · "), most);
}

/** Such as "lines 1 amount": people count from 1. */
export function pathInWords(path: string): string {
  const steps = path.split(".").map((step) => (/^\d+$/.test(step) ? Number(step) + 1 : step));
  return steps.join(" ");
}

/** Only a whole is 100%. */
export function percent(share: number | null): string {
  if (share === null) return "–";
  return `${Math.min(Math.round(share * 100), share < 1 ? 99 : 100)}%`;
}

/** For a bound, which must not be rounded down. */
export function rate(share: number): string {
  return `${Math.ceil(Number((share * 10_000).toFixed(6))) / 100}%`;
}

export function when(at: number): string {
  return new Date(at * 1000).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
}

export function counted(count: number, noun: string): string {
  return `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;
}

export function sentence(words: string): string {
  const start = text(words.charAt(0).toUpperCase() + words.slice(1));
  return start.endsWith(".") ? start : `${start}.`;
}

export function sum(numbers: number[]): number {
  return numbers.reduce((total, number) => total + number, 0);
}
