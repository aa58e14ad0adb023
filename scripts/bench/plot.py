"""Share accepted against share right, from run.py's summary: plot.py OUT/summary.json PLOT.png"""

import json
import sys
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

summary = json.loads(Path(sys.argv[1]).read_text())
figure = Figure(figsize=(7, 4.4), layout="constrained")
axes = figure.subplots()
for name, own in summary.items():
    ours = own["multidraft"]
    (line,) = axes.plot(*zip(*own["curve"], strict=True), ".-", label=f"{name} ({ours['rows']})")
    if accepted := ours.get("accepted"):
        place = (accepted / ours["rows"], ours["accepted_right"] / accepted)
        axes.plot(*place, "o", color=line.get_color(), fillstyle="none", markersize=12)
    if plain := own.get("plain"):
        axes.plot(1, plain["right"] / plain["rows"], "x", color=line.get_color())
axes.plot([], [], "ko", fillstyle="none", label="agreed or verified")
axes.plot([], [], "kx", label="one plain call")
axes.set(xlabel="Share of rows accepted", ylabel="Share of those right")
axes.set(xlim=(0, 1.03), ylim=(0, 1.03))
for axis in (axes.xaxis, axes.yaxis):
    axis.set_major_formatter(PercentFormatter(1))
axes.grid(alpha=0.25)
axes.legend(loc="lower left")
figure.savefig(sys.argv[2], dpi=110)
