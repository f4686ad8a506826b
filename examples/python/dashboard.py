"""A histogram for each column of a named table. Brush or click one, and all the others follow."""

import argparse
from functools import partial

import numpy as np
from bokeh import models
from bokeh.document import Document
from bokeh.layouts import column, gridplot
from bokeh.plotting import figure
from bokeh.server.server import Server

import primd

BINS, MOST_LABELS = 60, 20


class View:
    """One column's bars. The user selects among them, which makes its filter."""

    def __init__(self, table: primd.Table, name: str) -> None:
        self.column = values = table[name]
        self.bins = None if values.dtype.kind in "Ob" else BINS
        whole = table.crossfilter({name: self.bins})[name]
        if values.dtype.kind in "iu" and whole.edges[-1] - whole.edges[0] < BINS:
            self.bins, whole = None, table.crossfilter({name: None})[name]
        self.edges, self.labels, self.open_end = whole.edges, whole.categories, whole.open_end
        self.shown = np.arange(whole.counts.size)
        axis: dict[str, object] = {}
        if self.labels is not None:
            self.shown = np.argsort(-whole.counts, kind="stable")[:MOST_LABELS]
            axis = {"x_range": [*map(str, self.labels[self.shown])]}
        elif values.dtype.kind in "mM":
            axis = {"x_axis_type": "datetime" if values.dtype.kind == "M" else "timedelta"}

        x = self.edges[: self.shown.size + 1]
        self.bars = models.ColumnDataSource({"x0": x[:-1], "x1": x[1:]}, name=name)
        self.heights = axis["y_range"] = models.Range1d(0, 1)
        self.show(whole)
        brush = models.BoxSelectTool(dimensions="width", continuous=True)
        self.plot = figure(frame_width=250, frame_height=100, tools=[brush, "tap"], **axis)
        self.plot.toolbar.active_drag, self.plot.min_border_left = brush, 50
        self.plot.title = models.Title(text=models.PlainText(name))
        self.plot.quad("x0", "x1", "count", 0, source=self.bars, nonselection_alpha=0.3)
        self.plot.vstrip("x0", "x1", source=self.bars, alpha=0, selection_fill_alpha=0.1,
                         nonselection_alpha=0)  # fmt: skip
        self.plot.yaxis.formatter = models.NumeralTickFormatter(format="0[.]0a")
        self.plot.xgrid.visible = False
        if self.labels is None:
            self.plot.xaxis.ticker.desired_num_ticks = 4
        else:
            self.plot.xaxis.major_label_orientation = "vertical"
            self.plot.xaxis.formatter = models.CustomJSTickFormatter(code="return tick.slice(0, 9)")

    def show(self, histogram: primd.Histogram) -> None:
        self.bars.data["count"] = counts = histogram.counts[self.shown].astype(float)
        self.heights.end = 1.05 * counts.max(initial=1)

    def filter(self) -> primd.Filter | None:
        if not (chosen := self.bars.selected.indices):
            return None
        if self.labels is not None:
            return self.column.isin(self.labels[self.shown[chosen]])
        end = max(chosen) + 1
        sides = "both" if end == self.shown.size and not self.open_end else "left"
        return self.column.between(self.edges[min(chosen)], self.edges[end], sides)


def dashboard(gpu: primd.Client, table_name: str, credit: str, page: Document) -> None:
    table, views, notes = gpu.open_table(table_name), {}, [credit]
    for name in table.columns:
        try:
            views[name] = View(table, name)
        except primd.InvalidTypeError as error:
            notes.append(f"{name} is left out: {error}.")
    query = None

    def ask(attr: str, old: object, new: object) -> None:
        nonlocal query
        if query is not None:
            query.cancel()
        bins = {name: view.bins for name, view in views.items()}
        query = gpu.submit(table.crossfilter, bins, {n: v.filter() for n, v in views.items()})
        query.add_done_callback(lambda done: page.add_next_tick_callback(partial(show, done)))

    def show(done: primd.Future) -> None:
        if done is query:
            for name, histogram in done.result().items():
                views[name].show(histogram)

    for view in views.values():
        view.bars.selected.on_change("indices", ask)
    heading = f"{table_name}: {len(table):,} rows. Drag or click to filter; Esc clears a plot."
    lines = (models.Div(text=t, render_as_text=True, disable_math=True) for t in (heading, *notes))
    plots = gridplot([view.plot for view in views.values()], ncols=5, toolbar_location=None)
    page.title = "primd"
    page.add_root(column(*lines, plots))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", help="its name, as in: primctl put FILE --table --name TABLE")
    parser.add_argument("--credit", default="", help="a line that says whose data it is")
    parser.add_argument("--port", type=int, default=0)
    given = parser.parse_args()
    with primd.connect() as client:
        app = partial(dashboard, client, given.table, given.credit)
        server = Server(app, address="127.0.0.1", port=given.port)
        print(f"The dashboard is at http://localhost:{server.port}/ until Ctrl-C.", flush=True)
        server.run_until_shutdown()
