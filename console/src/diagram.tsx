// Rows of boxes, joined by arrows that are drawn again whenever the boxes move.

import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

export interface Layer {
  key: string;
  title?: string;
  nodes: { key: string; class: string; content: ComponentChildren }[];
}

export interface Edge {
  from: string;
  to: string;
  isDashed?: boolean;
}

interface Arrow {
  key: string;
  line: string;
  head: string;
  isDashed?: boolean;
}

export function Diagram({ layers, edges }: { layers: Layer[]; edges: Edge[] }) {
  const whole = useRef<HTMLDivElement>(null);
  const [arrows, setArrows] = useState<Arrow[]>([]);
  useLayoutEffect(() => {
    const frame = whole.current;
    if (!frame) return;
    const observer = new ResizeObserver(() => setArrows(arrowsIn(frame, edges)));
    observer.observe(frame);
    return () => observer.disconnect();
  }, [edges]);
  return (
    <div class="card scroller" tabIndex={0}>
      <div class="diagram" ref={whole}>
        <svg class="edges" aria-hidden="true">
          {arrows.map((arrow) => (
            <g key={arrow.key}>
              <path class={arrow.isDashed ? "dashed" : undefined} d={arrow.line} />
              <path class="head" d={arrow.head} />
            </g>
          ))}
        </svg>
        {layers.map((layer) => (
          <div key={layer.key} class="layer">
            {layer.title && <h3>{layer.title}</h3>}
            <div class="nodes">
              {layer.nodes.map((node) => (
                <div key={node.key} class={`node ${node.class}`} data-node={node.key}>
                  {node.content}
                </div>
              ))}
            </div>
          </div>
        ))}
      </div>
    </div>
  );
}

function arrowsIn(whole: HTMLElement, edges: Edge[]): Arrow[] {
  const frame = whole.getBoundingClientRect();
  const boxes = new Map<string | undefined, DOMRect>();
  for (const node of whole.querySelectorAll<HTMLElement>("[data-node]")) {
    boxes.set(node.dataset.node, node.getBoundingClientRect());
  }
  return edges.flatMap((edge) => {
    const from = boxes.get(edge.from);
    const to = boxes.get(edge.to);
    if (!from || !to) return [];
    const x1 = from.left + from.width / 2 - frame.left;
    const x2 = to.left + to.width / 2 - frame.left;
    const y1 = from.bottom - frame.top;
    const y2 = to.top - frame.top - 6;
    const bend = Math.min(24, (y2 - y1) / 2);
    return {
      key: `${edge.from} ${edge.to} ${edge.isDashed}`,
      line: `M${x1} ${y1}C${x1} ${y1 + bend} ${x2} ${y2 - bend} ${x2} ${y2}`,
      head: `M${x2 - 4} ${y2}h8l-4 6z`,
      isDashed: edge.isDashed,
    };
  });
}
