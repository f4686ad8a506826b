"""Runs the programs of examples/python and the manual, and compares their results with NumPy."""

import itertools
import re
import runpy
from types import SimpleNamespace

import numpy as np
import pytest

from daemons import ROOT
from parity import assert_same

EXAMPLES = ROOT / "examples/python"


@pytest.fixture
def run(daemon, monkeypatch):
    """Returns the program's variables."""
    monkeypatch.setenv("PRIMD_SERVER", daemon.address)
    return lambda name: SimpleNamespace(**runpy.run_path(EXAMPLES / name, run_name="__main__"))


def test_the_shared_histogram_counts_each_batch_once(run):
    left = run("shared_histogram.py")
    batches = itertools.product(range(left.WORKERS), range(left.BATCHES))
    masses, weights = np.concatenate([left.simulate(*batch) for batch in batches], axis=1)
    for sums, terms in ((left.result.counts, weights), (left.result.squares, weights**2)):
        np.testing.assert_allclose(sums, np.histogram(masses, 60, (60, 120), weights=terms)[0])
    flow = [weights[masses < 60].sum(), weights[masses > 120].sum(), 0]
    np.testing.assert_allclose(left.result.flow, flow)


def test_each_pixel_is_equalised_to_its_rank_in_the_region(run):
    left = run("equalise.py")
    for frame, equalised in zip(left.frames, left.equalised, strict=True):
        ordered = np.sort(frame[left.region], axis=None)
        ranks = ordered.searchsorted(frame, "right")
        assert_same(equalised, (255 * ranks // ordered.size).astype(np.uint8))


def test_the_strings_are_taken_in_order(run):
    assert run("take_strings.py").taken == ["東京", "", "São Paulo", "São Paulo", "Oslo"]


def test_pages_are_gathered_and_a_bad_slot_is_refused(run, capsys):
    left = run("gather_pages.py")
    assert_same(left.gathered, left.pages[[7, 99, 0, 7]])
    assert "5000" in capsys.readouterr().out.partition("refused:")[2]


@pytest.mark.parametrize(("topic", "library"), [("analysis", "mplhep"), ("tables", "polars")])
def test_the_snippets_on_a_topic_run_in_order(daemon, monkeypatch, topic, library):
    pytest.importorskip(library)
    monkeypatch.setenv("PRIMD_SERVER", daemon.address)
    monkeypatch.setenv("MPLBACKEND", "Agg")
    page = (ROOT / f"docs/{topic}.md").read_text(encoding="utf-8")
    snippets = "".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL))
    assert "assert" in snippets
    exec(snippets, {})


def test_the_snippets_of_the_manual_run_in_order(daemon, monkeypatch):
    monkeypatch.setenv("PRIMD_SERVER", daemon.address)
    manual = (ROOT / "docs/python.md").read_text(encoding="utf-8")
    left = {}
    exec("".join(re.findall(r"```python\n(.*?)```", manual, re.DOTALL)), left)
    assert_same(left["peaks"], np.maximum.accumulate(left["samples"]))
    assert left["ramp"][-1] == 1_000_000
