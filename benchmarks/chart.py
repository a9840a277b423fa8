"""Draw the README's chart from the first table of ratios in docs/benchmarks.md.

python benchmarks/chart.py
"""

import re
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

DOCS = Path(__file__).parent.parent / "docs"
LINE = re.compile(r"^\| ([\w-]+) \| [\d.,/ ]+ \| \w+ \| ([\d.]+) / [\d.]+ \| ([\d.]+) / ", re.M)


def main():
    lines = sorted(LINE.findall((DOCS / "benchmarks.md").read_text()), key=lambda n: float(n[1]))
    names, *ratios = zip(*lines, strict=True)
    figure, places = Figure((7.5, 5.2), layout="constrained"), np.arange(len(names))
    ax = figure.subplots()
    kinds = ("AVX2", "#1f5f99", 0.2), ("AVX-512, earlier code", "#a9c8e4", -0.2)
    for values, (label, color, shift) in zip(ratios, kinds, strict=True):
        bars = ax.barh(places + shift, list(map(float, values)), 0.4, label=label, color=color)
        ax.bar_label(bars, values, padding=2, size=7)
    ax.axvline(1, color="black", linestyle=":", linewidth=1, label="The fastest peer")
    ax.set(yticks=places, yticklabels=names, ylim=(-0.6, len(names) - 0.4))
    ax.set_xlabel("Times faster than the fastest peer on each workload")
    ax.set_title("Fit, and find 10 neighbours, on two cores", loc="left")
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(loc="lower right", frameon=False)
    figure.savefig(DOCS / "speed.png", dpi=110)


if __name__ == "__main__":
    main()
