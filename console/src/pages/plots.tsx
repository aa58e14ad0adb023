// The overview's two plots. Both have a share on the upright axis.

import type { ComponentChildren } from "preact";
import { counted, percent, sum } from "../format";
import type { Bin, CurvePoint } from "../types";
import { Empty } from "../ui";

const QUARTERS = [0, 0.25, 0.5, 0.75, 1];
const x = (share: number) => 56 + share * 360;
const y = (share: number) => 216 - share * 200;

interface PlotProps {
  description: string;
  across: string;
  ticks: { share: number; label: string }[];
  children: ComponentChildren;
}

function Plot({ description, across, ticks, children }: PlotProps) {
  return (
    <svg class="plot" viewBox="0 0 440 264" role="img" aria-label={description}>
      {QUARTERS.map((share) => (
        <g key={share}>
          <path class="grid" d={`M${x(0)} ${y(share)}H${x(1)}`} />
          <text x={48} y={y(share) + 4} text-anchor="end">
            {percent(share)}
          </text>
        </g>
      ))}
      {ticks.map(({ share, label }) => (
        <text key={share} x={x(share)} y={234} text-anchor="middle">
          {label}
        </text>
      ))}
      <text x={x(0.5)} y={256} text-anchor="middle">
        {across}
      </text>
      {children}
    </svg>
  );
}

export function LearningCurve({ curve }: { curve: CurvePoint[] }) {
  const most = curve.at(-1)?.examples ?? 0;
  const names = [...new Set(curve.flatMap((point) => point.methods.map((method) => method.name)))];
  const lines = names.flatMap((name) => {
    const points = curve.flatMap(({ examples, methods }) =>
      methods
        .filter((method) => method.name === name && method.tried)
        .map((method) => ({ examples, ...method })),
    );
    const last = points.at(-1);
    return last ? [{ points, words: `${name}: ${last.right} of ${last.tried} right` }] : [];
  });
  if (lines.length === 0)
    return <Empty>There is no curve until a few rows have been reviewed.</Empty>;
  const counts = [...new Set(QUARTERS.map((share) => Math.round(share * most)))];
  return (
    <div class="card beside">
      <Plot
        description={lines.map((line) => line.words).join(". ")}
        across="Examples"
        ticks={counts.map((count) => ({ share: count / most, label: count.toLocaleString() }))}
      >
        {[...lines.entries()].map(([place, { points }]) => {
          const places = points.map((point) => [
            x(point.examples / most),
            y(point.right / point.tried),
          ]);
          const [cx, cy] = places.at(-1) ?? [];
          return (
            <g key={place} class={`series series-${place % 4}`}>
              <polyline points={places.join(" ")} />
              <circle cx={cx} cy={cy} r={4} />
            </g>
          );
        })}
      </Plot>
      <div>
        <p>
          Learned from <b>{counted(most, "example")}</b>. Each line is one method's share of wholly
          right answers, on examples that it was not trained on. Reviewed rows are the hard ones, so
          the rest tend to do better.
        </p>
        <ul class="legend">
          {[...lines.entries()].map(([place, { words }]) => (
            <li key={place} class={`series-${place % 4}`}>
              {words}
            </li>
          ))}
        </ul>
      </div>
    </div>
  );
}

export function CalibrationPlot({ bins, error }: { bins: Bin[]; error: number | null }) {
  const counts = bins.map((bin) => bin.count);
  const said = (bin: Bin) =>
    `At ${percent(bin.confidence)} confidence, ${percent(bin.right)} of ${bin.count} were right.`;
  return (
    <div class="card beside">
      <Plot
        description={bins.map(said).join(" ")}
        across="Confidence given"
        ticks={QUARTERS.map((share) => ({ share, label: percent(share) }))}
      >
        <path class="ideal" d={`M${x(0)} ${y(0)}L${x(1)} ${y(1)}`} />
        {bins.map((bin) => (
          <circle
            key={bin.confidence}
            class="series-0"
            cx={x(bin.confidence)}
            cy={y(bin.right)}
            r={4 + 9 * Math.sqrt(bin.count / Math.max(...counts))}
          >
            <title>{said(bin)}</title>
          </circle>
        ))}
      </Plot>
      <div>
        <p>
          Each circle is the decisions of one band of confidence, at the share that was found right.
          Below the dashed line, the confidence was too high.
        </p>
        <p>
          <b>The mean gap is {((error ?? 0) * 100).toFixed(1)} points</b>, over{" "}
          {counted(sum(counts), "decision")} with feedback.
        </p>
      </div>
    </div>
  );
}
