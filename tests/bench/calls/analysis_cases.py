"""The grid's cases for linked histograms, more axes, statistics, quantiles and selection."""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
from cases import Case, rows_of, span

import primd

_BINS, _MEAN_BINS, _ROW = 100, 256, 1024
_QUARTILES = [0.25, 0.5, 0.75]
_CATEGORIES = [3, 17, 40, 41, 99, 250, 612, 777]


def linked(gpu: primd.Client, columns: Sequence[Any], turn: int) -> Any:
    """A histogram of each column, under the brushes on all the others."""
    chain, bins = gpu.chain(), primd.EvenBins(_BINS, (0, 1))
    brushes = [column.between(0.125, span(turn)[1]) for column in columns]
    return chain.run(
        *(
            chain.count(column, bins, where=brushes[:i] + brushes[i + 1 :]).counts
            for i, column in enumerate(columns)
        )
    )


def linked_by(xp: Any, columns: Sequence[Any], turn: int) -> Any:
    brushes = [(column >= 0.125) & (column <= span(turn)[1]) for column in columns]
    counts = []
    for i, column in enumerate(columns):
        kept, *others = brushes[:i] + brushes[i + 1 :]
        for other in others:
            kept = kept & other
        counts.append(_histogram(xp, column, kept))
    return xp.stack(counts)


def _histogram(xp: Any, column: Any, kept: Any) -> Any:
    if xp.__name__ == "torch":
        return xp.histc(column.where(kept, -1), _BINS, 0, 1)
    return xp.histogram(column[kept], _BINS, (0, 1))[0]


def _linked(xp: Any, d: SimpleNamespace, turn: int) -> Any:
    return linked_by(xp, (d.x, d.y, d.z), turn)


def _categories(xp: Any, d: SimpleNamespace, turn: int) -> Any:
    values = d.ints.new_tensor(_CATEGORIES) if xp.__name__ == "torch" else xp.array(_CATEGORIES)
    return _histogram(xp, d.x, xp.isin(d.ints, values) | (d.y > span(turn)[1] / 2))


def _mean(xp: Any, d: SimpleNamespace, turn: int) -> Any:
    scaled = d.x * (_MEAN_BINS / span(turn)[1])
    bins, values = (
        (scaled.int(), d.y.double()) if xp.__name__ == "torch" else (scaled.astype(np.int32), d.y)
    )
    return (xp.bincount(bins, values) / xp.bincount(bins))[:_MEAN_BINS]


def _sorted_quartiles(torch: Any, d: SimpleNamespace, _: int) -> Any:
    """Its own `quantile` refuses more than 2^24 elements."""
    if len(d.x) <= 1 << 24:
        return d.x.quantile(d.x.new_tensor(_QUARTILES))
    return d.x.sort()[0][[int(q * len(d.x)) for q in _QUARTILES]]


def _reduction(name: str) -> Case:
    return Case(
        f"statistic/{name}",
        lambda gpu, d, _: getattr(np, name)(d.x),
        lambda xp, d, _: getattr(xp, name)(d.x),
        lambda torch, d, _: getattr(torch, name)(d.x),
        to_host=True,
    )


def _select(_: Any, d: SimpleNamespace, turn: int) -> Any:
    return d.x[d.x > span(turn)[1] / 2]


def _flatnonzero(xp: Any, d: SimpleNamespace, turn: int) -> Any:
    return xp.flatnonzero(d.x > span(turn)[1] / 2)


ANALYSIS_CASES = (
    Case(
        "histogram/3-linked",
        lambda gpu, d, turn: linked(gpu, (d.x, d.y, d.z), turn),
        _linked,
        _linked,
        to_host=True,
    ),
    Case(
        "histogram/three-axes",
        lambda gpu, d, turn: gpu.histogramdd([d.x, d.y, d.z], 16, (span(turn), (0, 1), (0, 1)))[0],
        lambda xp, d, turn: xp.histogramdd([d.x, d.y, d.z], 16, (span(turn), (0, 1), (0, 1)))[0],
        lambda torch, d, turn: torch.bincount(
            ((d.x * (16 / span(turn)[1])).int() * 16 + (d.y * 16).int()) * 16 + (d.z * 16).int()
        )[: 1 << 12],
        to_host=True,
    ),
    Case(
        "histogram/categories",
        lambda gpu, d, turn: gpu.histogram(
            d.x, _BINS, (0, 1), where=d.ints.isin(_CATEGORIES) | (d.y > span(turn)[1] / 2)
        )[0],
        _categories,
        _categories,
        to_host=True,
    ),
    Case(
        "statistic/binned-mean",
        lambda gpu, d, turn: gpu.binned_statistic(d.x, d.y, "mean", _MEAN_BINS, span(turn))[0],
        _mean,
        _mean,
        to_host=True,
    ),
    _reduction("std"),
    Case(
        "quantile/quartiles",
        lambda gpu, d, _: gpu.quantile(d.x, _QUARTILES),
        lambda xp, d, _: xp.quantile(d.x, _QUARTILES),
        _sorted_quartiles,
        to_host=True,
    ),
    Case(
        "quantile/row-medians",
        lambda gpu, d, _: np.median(rows_of(d.x, _ROW), 1),
        lambda xp, d, _: xp.median(rows_of(d.x, _ROW), 1),
        lambda torch, d, _: rows_of(d.x, _ROW).median(1)[0],
        to_host=True,
    ),
    Case("select/values", _select, _select, _select),
    Case(
        "select/indices",
        lambda gpu, d, turn: gpu.flatnonzero(d.x > span(turn)[1] / 2),
        _flatnonzero,
        lambda torch, d, turn: (d.x > span(turn)[1] / 2).nonzero(),
    ),
)
