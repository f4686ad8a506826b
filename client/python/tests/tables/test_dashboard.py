"""Drives examples/python/dashboard.py in a real browser."""

import os
import re
import shutil
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest

import flights
from daemons import PATIENCE, ROOT

BARS = "Bokeh.documents[0].get_model_by_name(name)"
PLACE = f"""([name, bar]) => {{
  const view = [...Bokeh.index.all_views()].find((v) => v.model.data_source === {BARS});
  const box = view.plot_view.canvas_view.el.getBoundingClientRect();
  const middle = ({BARS}.data.x0[bar] + {BARS}.data.x1[bar]) / 2;
  const x = view.coordinates.x_scale.compute(middle);
  return [box.x + x, box.y + view.plot_view.frame.bbox.vcenter];
}}"""


class Dashboard:
    def __init__(self, page):
        self.page = page

    def brush(self, name, first, last):
        self.page.mouse.move(*self.page.evaluate(PLACE, [name, first]))
        self.page.mouse.down()
        self.page.mouse.move(*self.page.evaluate(PLACE, [name, last]), steps=8)
        self.page.mouse.up()

    def click(self, name, bar):
        self.page.mouse.click(*self.page.evaluate(PLACE, [name, bar]))

    def expect(self, name, counts):
        shows = f"([name, counts]) => String([...{BARS}.data.count]) == String(counts)"
        self.page.wait_for_function(shows, arg=[name, [*map(int, counts)]])


@pytest.fixture
def dashboard(daemon, gpu, name):
    playwright = pytest.importorskip("playwright.sync_api")
    if not shutil.which("chromium"):
        pytest.skip("it needs Chromium; run scripts/python.sh browser")

    def open_on(table):
        gpu.put_table(table, name)
        page.goto(re.search(r"http\S+", server.stdout.readline())[0])
        page.wait_for_function("window.Bokeh?.documents[0]?.is_idle")
        return Dashboard(page)

    command = [sys.executable, ROOT / "examples/python/dashboard.py", name]
    environment = os.environ | {"PRIMD_SERVER": daemon.address}
    with (
        subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as server,
        playwright.sync_playwright() as driver,
    ):
        try:
            browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page(viewport={"width": 1600, "height": 1000})
            page.set_default_timeout(1000 * PATIENCE)
            yield open_on
        finally:
            server.kill()
    gpu.delete(name)


def test_a_brush_and_a_click_filter_the_other_plots(dashboard):
    table = flights.load().select(["hour", "origin", "dep_delay", "time_hour", "late", "aloft"])
    shown, rows = dashboard(table), table.to_pandas()
    edges = np.histogram_bin_edges(rows.dep_delay.dropna(), 60)

    def expect(hours, origins):
        shown.expect("dep_delay", np.histogram(rows.dep_delay[hours & origins].dropna(), edges)[0])
        shown.expect("origin", rows.origin[hours].value_counts()[["EWR", "JFK", "LGA"]])
        shown.expect("hour", np.bincount(rows.hour[origins], minlength=24)[1:])

    every, evening = rows.hour >= 0, rows.hour.between(17, 21)
    expect(every, every)
    shown.brush("hour", 16, 20)
    expect(evening, every)
    shown.click("origin", 1)
    expect(evening, rows.origin == "JFK")
    shown.page.keyboard.press("Escape")
    expect(evening, every)


def test_names_and_labels_stay_text(dashboard):
    markup = '<img src="data:," onerror="window.ran = true">$$x$$'
    shown = dashboard(pa.table({markup: [markup, "b", markup], "n": [1, 2, 2]}))
    shown.click(markup, 0)
    shown.expect("n", [1, 1])
    assert not shown.page.evaluate("window.ran")
    assert shown.page.locator("img").count() == 0
