// For whoever owns the job: what is accepted and on what evidence, and what is left to do.

import type { ComponentChildren } from "preact";
import { may } from "../api";
import { counted, percent, rate, sentence, sum, text, when } from "../format";
import { useLive } from "../hooks";
import type { Latest, Report, Standing, Voices } from "../types";
import { Badge, Empty, Loading, Section, Table, Title } from "../ui";
import { CalibrationPlot, LearningCurve } from "./plots";

interface OverviewPage {
  standing: Standing;
  report: Latest<Report>;
  voices: Latest<Voices>;
}

export function Overview() {
  const state = useLive<OverviewPage>("pages/overview");
  return (
    <>
      <Title>Overview</Title>
      <Loading state={state} />
      {state.data && <Job {...state.data} />}
    </>
  );
}

function Job({ standing, report, voices }: OverviewPage) {
  const statuses = Object.entries(standing.rows);
  if (statuses.length === 0) {
    return (
      <Empty>
        There are no rows yet. {may("reviewer") && <a href="#/upload">Upload some files.</a>}
      </Empty>
    );
  }
  const hasUnseen = Boolean(standing.rows["to review"] || standing.rows.accepted);
  const hasEvidence = standing.max_error !== null || Boolean(report.value?.audits.length);
  return (
    <>
      <div class="figures">
        <Bound standing={standing} />
        <Accepted standing={standing} />
        <ChecksLeft standing={standing} report={report} />
      </div>
      <p class="statuses">
        {statuses.map(([status, count]) =>
          status === "taught" ? (
            <span key={status}>
              {count.toLocaleString()} <Badge word={status} />
            </span>
          ) : (
            <a key={status} href={`#/rows?${new URLSearchParams({ status })}`}>
              {count.toLocaleString()} <Badge word={status} />
            </a>
          ),
        )}
      </p>
      {hasEvidence && (
        <Section title="The evidence">
          <WorkedOut figure={report}>{(value) => <Evidence report={value} />}</WorkedOut>
        </Section>
      )}
      {standing.learns && (
        <Section title="The learning curve">
          <LearningCurve curve={standing.curve} />
        </Section>
      )}
      {hasUnseen && (
        <Section title="What each error rate would let through">
          <WorkedOut figure={report}>
            {(value) => (
              <div class="rates">
                <Rates report={value} own={standing.max_error} />
              </div>
            )}
          </WorkedOut>
        </Section>
      )}
      <Section title="Which voices earn their cost">
        <WorkedOut figure={voices}>{(value) => <VoiceTable voices={value} />}</WorkedOut>
      </Section>
      {voices.value && voices.value.calibration.bins.length > 0 && (
        <Section title="Confidence against results">
          <CalibrationPlot {...voices.value.calibration} />
        </Section>
      )}
    </>
  );
}

function WorkedOut<T>({
  figure,
  children,
}: {
  figure: Latest<T>;
  children: (value: T) => ComponentChildren;
}) {
  return (
    <>
      {figure.problem && <p class="callout warn">{sentence(figure.problem)}</p>}
      {figure.value !== null && children(figure.value)}
      <small class="muted remarks">
        {!figure.is_current &&
          (figure.value ? "This is being worked out again." : "This is being worked out…")}
      </small>
    </>
  );
}

function Figure({
  label,
  value,
  children,
}: {
  label: string;
  value: string;
  children: ComponentChildren;
}) {
  return (
    <div class="card figure">
      <h2>{label}</h2>
      <strong>{value}</strong>
      {children}
    </div>
  );
}

function Bound({ standing }: { standing: Standing }) {
  if (standing.max_error === null) {
    return (
      <Figure label="The bound" value="None">
        <p>
          No error rate is promised. For one, set <code>[accept] max_error</code>.
        </p>
      </Figure>
    );
  }
  return (
    <Figure label="The bound" value={rate(standing.max_error)}>
      <p>
        A row is accepted unseen only once an audit shows, with {rate(standing.assurance)}{" "}
        assurance, that no more than this share are wrong.
      </p>
    </Figure>
  );
}

function Accepted({ standing }: { standing: Standing }) {
  const { audit, carried, "no bound": unbounded } = standing.accepted_on;
  const all = sum(Object.values(standing.rows)) - (standing.rows.taught ?? 0);
  const accepted = standing.rows.accepted ?? 0;
  return (
    <Figure
      label="Accepted unseen"
      value={`${accepted.toLocaleString()} of ${all.toLocaleString()}`}
    >
      {audit && <p>{audit.toLocaleString()} on an audit of their own pile.</p>}
      {carried && (
        <p>{carried.toLocaleString()} carried over from an earlier audit, which is no guarantee.</p>
      )}
      {unbounded && <p>{unbounded.toLocaleString()} on agreement or a proof alone.</p>}
    </Figure>
  );
}

function ChecksLeft({ standing, report }: Omit<OverviewPage, "voices">) {
  const { unreadable = 0, unfinished = 0, "to review": waiting = 0 } = standing.rows;
  const isEstimated = standing.max_error !== null && waiting > 0;
  const estimate = report.value?.checks_needed ?? null;
  let value = (waiting + unreadable).toLocaleString();
  if (isEstimated)
    value =
      estimate === null
        ? "…"
        : `About ${(Math.min(estimate, waiting) + unreadable).toLocaleString()}`;
  return (
    <Figure label="Checks left" value={value}>
      {isEstimated && (
        <p>
          Of {counted(waiting + unreadable, "row")} waiting, by an estimate from their scores.
          {!report.is_current && " It is being worked out again."}
        </p>
      )}
      {unreadable > 0 && <p>{unreadable.toLocaleString()} could not be read.</p>}
      {unfinished > 0 && <p>{counted(unfinished, "more row")} unfinished.</p>}
      {Boolean(report.value?.pruned_and_waiting) && (
        <p>Some are pruned. Upload or batch them again.</p>
      )}
      {may("reviewer") && waiting + unreadable > 0 && (
        <a class="button primary" href="#/review">
          Start the review
        </a>
      )}
    </Figure>
  );
}

function Evidence({ report }: { report: Report }) {
  const { audits, spot_checks: checks } = report;
  if (audits.length === 0)
    return <Empty>No audit has begun. The review starts one when it is time.</Empty>;
  const shows = (audit: Report["audits"][number]) => {
    if (audit.reason) return sentence(audit.reason);
    if (!audit.checked || !audit.unseen) return "Nothing yet.";
    const share = rate(audit.most_wrong / audit.unseen);
    return `At most ${audit.most_wrong} of ${audit.unseen.toLocaleString()} unseen rows are wrong (${share}).`;
  };
  return (
    <>
      <Table
        header={["Audit begun", "State", "Rows", "Random checks", "Shows"]}
        rows={audits.toReversed().map((audit) => ({
          key: audit.id,
          cells: [
            when(audit.at),
            <Badge key="state" word={audit.state} />,
            audit.rows.toLocaleString(),
            `${audit.wrong} wrong of ${audit.checked}`,
            shows(audit),
          ],
        }))}
      />
      {checks.checked + checks.waiting > 0 && (
        <p>
          Of later rows, {checks.wrong} of {counted(checks.checked, "spot check")} were wrong, and{" "}
          {checks.waiting} wait.
        </p>
      )}
      {checks.drift && (
        <p class="callout warn">Later rows are not carried over any more: {checks.drift}.</p>
      )}
    </>
  );
}

function Rates({ report, own }: { report: Report; own: number | null }) {
  return (
    <Table
      header={["Error rate", "Unseen", "Unsure rows", "Random checks", "Or if none is wrong"]}
      rows={report.rates.map((one) => ({
        key: one.max_error,
        cells: [
          one.max_error === own ? <b key="own">{rate(own)}, the job's</b> : rate(one.max_error),
          one.unseen.toLocaleString(),
          one.to_review.toLocaleString(),
          one.checks.toLocaleString(),
          one.fewest_checks?.toLocaleString() ?? "too few rows",
        ],
      }))}
    />
  );
}

function VoiceTable({ voices }: { voices: Voices }) {
  if (voices.voices.length === 0) return <Empty>No request has been decided yet.</Empty>;
  const toneOf = (worth: string) =>
    worth === "earns it" ? "good" : /^(costs|mostly)/.test(worth) ? "warn" : "plain";
  return (
    <Table
      header={[
        "Voice",
        "Worth",
        "Right",
        "Drafts",
        "Changed the answer",
        "Changed the outcome",
        "Model time",
      ]}
      rows={voices.voices.map((voice) => ({
        key: voice.voice,
        cells: [
          <span key="name">
            <b>{text(voice.name)}</b>
            <small class="muted">{voice.by.join(", ")}</small>
          </span>,
          <Badge key="worth" word={voice.worth} as={toneOf(voice.worth)} />,
          voice.labelled ? `${percent(voice.hit_rate)} of ${voice.labelled.toLocaleString()}` : "–",
          voice.drafts.toLocaleString(),
          voice.changed_answer.toLocaleString(),
          voice.changed_outcome.toLocaleString(),
          voice.model_seconds ? `${voice.model_seconds.toLocaleString()} s` : "none",
        ],
      }))}
    />
  );
}
