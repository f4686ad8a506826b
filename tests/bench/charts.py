"""Draws the manual's charts from the JSON of `./dev bench serving` or `./dev bench calls`.

scripts/python.sh run tests/bench/charts.py REPORT.json docs/
"""

import argparse
import json
import re
from pathlib import Path
from typing import NamedTuple

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, FuncFormatter, NullLocator

# The charts have no background, so each colour has a contrast of 3 or more on white and on black.
INK, BLUE, ORANGE, GREEN = "#7a818a", "#2f81f7", "#d9690f", "#1f9d6b"

CROWDS = {
    "serving/unary-4KiB-scan/256-in-flight": "4 KiB scans,\nunary",
    "serving/stream-4KiB-scan/4096-in-flight": "4 KiB scans,\nstreamed",
    "serving/mixed/256B-64KiB": "Mixed calls,\n256 B to 64 KiB",
}
CONTENDERS = (("primd", BLUE), ("plain server", ORANGE), ("echo (the limit)", INK))
OPERATIONS = ("scan", "histogram")
PLACES = (("inline", ORANGE, "o"), ("shared", GREEN, "s"), ("resident", BLUE, "^"))
SIZES = ((12, ORANGE, "o"), (20, GREEN, "s"), (27, BLUE, "^"))


class Cell(NamedTuple):
    ours: float
    peer: float | None
    limit: float | None


def draw_serving(cells: dict[str, Cell], device: str) -> Figure:
    rows = {label: cells[name] for name, label in CROWDS.items() if name in cells}
    if not rows:
        raise ValueError("it has no cells of calls a second")
    figure = Figure((7.2, 3.2), layout="constrained")
    axes, height = figure.subplots(), 0.27
    for index, (contender, colour) in enumerate(CONTENDERS):
        rates = {row: rate for row, cell in enumerate(rows.values()) if (rate := cell[index])}
        if rates:
            places = [row + (index - 1) * height for row in rates]
            bars = axes.barh(places, [*rates.values()], 0.9 * height, color=colour, label=contender)
            axes.bar_label(bars, fmt="{:,.0f}", padding=3)
    axes.set_yticks(range(len(rows)), list(rows))
    axes.tick_params(axis="y", length=0)
    axes.invert_yaxis()
    axes.margins(x=0.12)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    figure.legend(loc="outside lower center", ncols=len(CONTENDERS))
    figure.suptitle(f"Calls a second on {device}")
    return figure


def draw_calls(cells: dict[str, Cell], device: str) -> Figure:
    if not any(name.startswith("call/") for name in cells):
        raise ValueError("it has no cells of single calls")
    figure = Figure((7.2, 3.4), layout="constrained")
    panels = figure.subplots(1, len(OPERATIONS), sharex=True, sharey=True)
    lines = {}
    for axes, operation in zip(panels, OPERATIONS, strict=True):
        local: dict[int, float] = {}  # Each place measures it again. The quickest counts.
        for place, colour, marker in PLACES:
            series = by_size(cells, f"call/{operation}/{place}/")
            times = [cell.ours for cell in series.values()]
            if series:
                (lines[place],) = axes.plot(list(series), times, color=colour, marker=marker)
            for size, cell in series.items():
                if cell.peer:
                    local[size] = min(cell.peer, local.get(size, cell.peer))
        if local:
            sizes = sorted(local)
            times = [local[size] for size in sizes]
            (lines["one local core"],) = axes.plot(sizes, times, color=INK, linestyle="--")
        axes.set(title=f"{operation} of i32", xscale="log", yscale="log")
        axes.set_xticks([4, 64, 1 << 10, 16 << 10, 128 << 10])
        axes.xaxis.set_major_formatter(FuncFormatter(format_size))
        axes.yaxis.set_major_formatter(FuncFormatter(format_time))
        axes.xaxis.set_minor_locator(NullLocator())
        axes.yaxis.set_minor_locator(NullLocator())
        axes.grid(color=INK, alpha=0.25, linewidth=0.5)
    figure.legend(lines.values(), lines.keys(), loc="outside lower center", ncols=len(lines))
    figure.suptitle(f"Time of one call on {device}")
    return figure


def draw_whole_calls(cells: dict[str, Cell], device: str) -> Figure:
    speeds: dict[str, dict[int, float]] = {}
    for name, cell in cells.items():
        match = re.fullmatch(r"local/((?!c\+\+|primctl|floor)[^/]+/.+)/2\^(\d+)", name)
        if match and cell.peer:
            speeds.setdefault(match[1], {})[int(match[2])] = cell.peer / cell.ours
    if not speeds:
        raise ValueError("it has no whole calls over the local path")
    rows = sorted(speeds, key=lambda case: speeds[case][max(speeds[case])])
    figure = Figure((7.2, 7.5), layout="constrained")
    axes = figure.subplots()
    for log2, colour, marker in SIZES:
        points = {row: speeds[case][log2] for row, case in enumerate(rows) if log2 in speeds[case]}
        label = f"2^{log2} elements"
        axes.plot([*points.values()], [*points], marker, color=colour, label=label)
    axes.axvline(1, color=INK, linewidth=1)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.set_yticks(range(len(rows)), [case.replace("/", ": ").replace("-", " ") for case in rows])
    axes.tick_params(axis="y", length=0)
    axes.margins(y=0.02)
    axes.grid(color=INK, alpha=0.25, linewidth=0.5)
    figure.legend(loc="outside lower center", ncols=len(SIZES))
    figure.suptitle(f"Speed of a whole call over the faster of PyTorch and CuPy, on {device}")
    return figure


def by_size(cells: dict[str, Cell], prefix: str) -> dict[int, Cell]:
    """The cells whose names go on with a size, in order of their KiB."""
    matches = (re.fullmatch(rf"{prefix}(\d+)KiB", name) for name in cells)
    return dict(sorted((int(match[1]), cells[match[0]]) for match in matches if match))


def format_size(kibibytes: float, _: object) -> str:
    return f"{kibibytes:g} KiB" if kibibytes < 1024 else f"{kibibytes / 1024:g} MiB"


def format_time(microseconds: float, _: object) -> str:
    return EngFormatter("s").format_eng(microseconds / 1e6)


def set_style() -> None:
    """Whatever the user's settings, the same figures give the same bytes."""
    matplotlib.rcdefaults()
    matplotlib.rc("svg", hashsalt="primd", fonttype="none")
    matplotlib.rc("font", size=9)
    matplotlib.rc("text", color=INK, parse_math=False)
    matplotlib.rc("axes", edgecolor=INK, titlesize=10)
    matplotlib.rc("axes.spines", top=False, right=False)
    matplotlib.rc("xtick", color=INK)
    matplotlib.rc("ytick", color=INK)
    matplotlib.rc("lines", markersize=4)
    matplotlib.rc("legend", frameon=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("report", type=Path, help="the benchmark's JSON")
    parser.add_argument("folder", type=Path, help="where the charts go")
    arguments = parser.parse_args()
    set_style()
    try:
        report = json.loads(arguments.report.read_text(encoding="utf-8"))
        cells = {c["name"]: Cell(c["ours"], c["peer"], c["limit"]) for c in report["cells"]}
        drawers = {"whole-calls.svg": draw_whole_calls}
        if any(name.startswith(("serving/", "call/")) for name in cells):
            drawers = {"serving.svg": draw_serving, "calls.svg": draw_calls}
        charts = {name: draw(cells, report["device"]) for name, draw in drawers.items()}
        for name, figure in charts.items():
            metadata = {"Date": None, "Creator": None}
            figure.savefig(arguments.folder / name, transparent=True, metadata=metadata)
    except OSError as error:
        parser.error(str(error))
    except (ValueError, KeyError, TypeError) as error:
        parser.error(f"{arguments.report} is not a report of those benchmarks: {error}")


if __name__ == "__main__":
    main()
