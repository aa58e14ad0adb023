// The shapes of what the gateway sends. Its side is components/multidraft/gateway/pages/.

import type { LosslessNumber } from "lossless-json";

/** A number that JavaScript cannot hold exactly is a LosslessNumber. */
export type Json = null | boolean | number | LosslessNumber | string | Json[] | JsonObject;
export type JsonObject = { [key: string]: Json };

export type Role = "viewer" | "reviewer" | "operator";

export interface Session {
  job: string;
  user: string;
  role: Role;
  questions: number;
  restarts: number;
  file_bytes: number;
}

export interface Field {
  name: string;
  kind:
    | "text"
    | "name"
    | "identifier"
    | "date"
    | "money"
    | "number"
    | "integer"
    | "boolean"
    | "choice"
    | "object"
    | "list"
    | "json";
  required: boolean;
  nullable: boolean;
  description: string | null;
  options: Json[];
  fields: Field[];
  item: Field | null;
}

export interface Act {
  id: string;
  at: number;
  user: string | null;
  act: string;
  row: string | null;
  row_number: number | null;
  request: string | null;
  about: string | null;
  changes: { field: string; before: Json; after: Json }[];
  undone: boolean;
}

export interface Rival {
  value: Json;
  voices: string[];
}

export interface FieldNote {
  doubt: string | null;
  urgency: number;
  rivals: Rival[];
}

export interface RowView {
  number: number;
  id: string;
  request: string | null;
  version: string;
  status: string;
  why: string;
  why_in_words: string;
  check_whole: boolean;
  error: string | null;
  duplicate_of: string | null;
  form: Field;
  answer: Json;
  notes: Record<string, FieldNote>;
  columns: JsonObject;
  acts: Act[];
}

export interface Span {
  start: number;
  end: number;
}

/** Left, top, right and bottom, as shares of the page. */
export type Box = [number, number, number, number];

export interface Sheet extends Span {
  page: number;
  part: string | null;
  picture: {
    size: [number, number] | null;
    text_height: number | null;
    printed: Box | null;
  } | null;
}

export interface Word extends Span {
  text: string;
  space: string;
  box: Box | null;
}

export interface PrintedValue extends Span {
  kind: "date" | "number";
  text: string;
}

export interface SheetText {
  words: Word[];
  values: PrintedValue[];
}

export interface Mark extends Span {
  path: string;
}

export interface RowPage {
  row: RowView;
  sheets: Sheet[];
  marks: Mark[];
  file: string | null;
  problem: string | null;
}

export interface Offer {
  state: "row" | "choosing" | "drafting" | "with others" | "skipped" | "done";
  row: number | null;
  likely_next: number | null;
  drafting: number;
  warning: string | null;
}

export interface Prediction {
  diff: string;
  unknown: Record<string, string>;
  failure: string | null;
}

export interface Question {
  id: string;
  request: string;
  kind: "approval" | "unknown" | "input";
  message: string;
  step: string;
  goal: string;
  tool: string | null;
  effect: string | null;
  args: JsonObject | null;
  calls: JsonObject[];
  expires_at: number | null;
  predicted: Prediction | null;
  form: Field;
}

export interface Finding {
  name: string;
  passed: boolean | null;
  proves: boolean;
  reason: string | null;
}

export interface Draft {
  id: string | null;
  round: number;
  by: string;
  state: string;
  kind: string | null;
  answer: Json;
  checks: Finding[];
  lost_because: string | null;
  voice: string;
  recipe: string | null;
  recipe_reason: string | null;
  weight: number | null;
  attempt: number;
  plan: { steps?: { tool?: string; delegate?: string; args?: Json; ask?: Json }[] } | null;
  working: string | null;
  recalled: { by: string; items: string[]; note: string | null }[];
  predicted: Prediction | null;
}

export interface Step {
  id: string;
  goal: string;
  tool: string | null;
  delegate: string | null;
  args: JsonObject;
  after: string[];
  state: string;
  result: Json;
  reason: string | null;
  replaced_by: string[];
  responses: { question: string; kind: string; value: Json; user: string | null; at: number }[];
}

export interface Result {
  request: string;
  state: string;
  outcome: string | null;
  answer: Json;
  confidence: number | null;
  winner: string | null;
  reason: string | null;
  drafts: Draft[];
  usage: { model_calls: number; prompt_tokens: number; output_tokens: number };
  plan: { steps: Step[] } | null;
  checks: Finding[];
  error: string | null;
  pruned: boolean;
}

export interface Keys {
  whole: string | null;
  fields: Record<string, string>;
}

export interface RequestPage {
  name: string | null;
  row: number;
  at: number;
  user: string | null;
  media: string | null;
  source: string;
  result: Result;
  questions: Question[];
  keys: Record<string, Keys>;
  winners: Record<string, string | null>;
  feedback: { answer: Json; wrong: boolean } | null;
  timeline: { name: string; start: number; end: number; failed: boolean }[];
}

export interface Snapshot {
  name: string;
  kind: string;
  state: string;
  cursors: Record<string, { lag: number }>;
  counters: Record<string, number>;
  error: string | null;
  flags: string[];
  restarts: { count: number; at: number; cause: string } | null;
}

export interface CurvePoint {
  examples: number;
  methods: { name: string; right: number; tried: number }[];
}

export interface Standing {
  rows: Record<string, number>;
  max_error: number | null;
  assurance: number;
  accepted_on: Record<string, number>;
  learns: boolean;
  curve: CurvePoint[];
}

export interface Report {
  audits: {
    id: string;
    state: string;
    at: number;
    rows: number;
    checked: number;
    wrong: number;
    unseen: number;
    most_wrong: number;
    reason: string | null;
  }[];
  spot_checks: { checked: number; wrong: number; waiting: number; drift: string | null };
  checks_needed: number | null;
  pruned_and_waiting: number;
  rates: {
    max_error: number;
    unseen: number;
    to_review: number;
    checks: number;
    fewest_checks: number | null;
  }[];
}

export interface Bin {
  confidence: number;
  right: number;
  count: number;
}

export interface Voices {
  voices: {
    voice: string;
    name: string;
    by: string[];
    worth: string;
    labelled: number;
    hit_rate: number | null;
    drafts: number;
    changed_answer: number;
    changed_outcome: number;
    model_seconds: number;
  }[];
  calibration: { error: number | null; bins: Bin[] };
}

/** A figure that is worked out in the background. */
export interface Latest<T> {
  value: T | null;
  is_current: boolean;
  problem: string | null;
}
