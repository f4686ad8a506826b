"""The grid: each feature as a whole call of primd, of NumPy or CuPy, and of PyTorch.

Each form takes its library, the inputs, and the call's number, by which ranges and filters move.
"""

from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, TypeAlias

import numpy as np

import primd

Form: TypeAlias = Callable[[Any, SimpleNamespace, int], Any]

BIN_COUNTS = (100, round(10**4.5), 10**6)
_ROW, _PAGE, _SHORT_ROW, _SEGMENT = 64, 1024, 256, 100


@dataclass(frozen=True)
class Case:
    name: str
    ours: Form
    array_api: Form  # NumPy's is the reference, and CuPy's a peer.
    torch: Form | None = None
    to_host: bool = False  # Whether the result ends there.


def make_inputs(size: int, seed: int) -> SimpleNamespace:
    """Each library gets its own copy of the arrays in it, but for those in `host`."""
    rng = np.random.default_rng(seed)
    x = rng.random(size, np.float32)
    cuts = np.sort(rng.integers(0, size, size // _SEGMENT))
    host = SimpleNamespace(
        x=x,
        table=rng.random(256, np.float32),
        edges=np.sort(rng.random(1001, np.float32)),
        log_edges=np.geomspace(1e-6, 1, 1001, dtype=np.float32),
    )
    return SimpleNamespace(
        host=host,
        x=x,
        y=rng.random(size, np.float32),
        z=rng.random(size, np.float32),
        ints=rng.integers(0, 1000, size, np.int32),
        bytes=rng.integers(0, 256, size, np.uint8),
        offsets=np.concatenate(([0], cuts, [size])),
        segments=rng.permutation(cuts.size + 1),
        rows=rng.permutation(size // _ROW),
        pages=rng.permutation(size // _PAGE),
        total=np.zeros(100, np.int64),
    )


def span(turn: int) -> tuple[float, float]:
    return 0.0, 1 - turn % 61 / 256


def rows_of(a: Any, length: int) -> Any:
    return a[: len(a) // length * length].reshape(-1, length)


def _repeat(xp: Any, values: Any, offsets: Any, size: int) -> Any:
    """CuPy's `repeat` takes its counts from the host."""
    if xp.__name__ == "torch":
        return values.repeat_interleave(offsets.diff(), output_size=size)
    return values[xp.searchsorted(offsets, xp.arange(size), "right") - 1]


def _segmented(xp: Any, d: SimpleNamespace, _: int) -> Any:
    sums, starts = d.ints.cumsum(0), d.offsets[:-1]
    return sums - _repeat(xp, sums[starts] - d.ints[starts], d.offsets, len(sums))


def _ragged(xp: Any, d: SimpleNamespace, _: int) -> Any:
    starts, offsets = d.offsets[d.segments], xp.zeros_like(d.offsets)
    offsets[1:] = (d.offsets[d.segments + 1] - starts).cumsum(0)
    return d.x[xp.arange(len(d.x)) + _repeat(xp, starts - offsets[:-1], offsets, len(d.x))]


def _scatter(xp: Any, d: SimpleNamespace, _: int) -> Any:
    rows = rows_of(d.x, _ROW)
    result = xp.empty_like(rows)
    result[d.rows] = rows
    return result


def _our_short_rows(gpu: primd.Client, d: SimpleNamespace, _: int) -> Any:
    rows = rows_of(d.bytes, _SHORT_ROW)
    return gpu.count(rows, primd.EvenBins(16, (0, 256)), segments=len(rows)).counts


def _short_rows(xp: Any, d: SimpleNamespace, _: int) -> Any:
    rows = rows_of(d.bytes, _SHORT_ROW)
    starts = xp.arange(len(rows))
    return xp.bincount((rows // 16 + 16 * starts[:, None]).ravel(), minlength=16 * len(rows))


def _fill(gpu: primd.Client, d: SimpleNamespace, turn: int) -> Any:
    if turn == 0:
        d.total = gpu.accumulator(primd.EvenBins(100, span(0)), dtype=np.float32)
    d.total.fill(d.x)
    return d.total


def _even(bins: int) -> Case:
    return Case(
        f"histogram/{bins}-bins",
        lambda gpu, d, turn: gpu.histogram(d.x, bins, span(turn))[0],
        lambda xp, d, turn: xp.histogram(d.x, bins, span(turn))[0],
        lambda torch, d, turn: torch.histc(d.x, bins, *span(turn)),
        to_host=True,
    )


def _given(name: str, edges: str) -> Case:
    def bucketize(torch: Any, d: SimpleNamespace, _: int) -> Any:
        bounds = torch.from_numpy(getattr(d.host, edges)).to(d.x.device)
        return torch.bincount(torch.bucketize(d.x, bounds, out_int32=True, right=True))[1:]

    return Case(
        f"histogram/{name}",
        lambda gpu, d, _: gpu.histogram(d.x, getattr(d.host, edges))[0],
        lambda xp, d, _: xp.histogram(d.x, xp.asarray(getattr(d.host, edges)))[0],
        bucketize,
        to_host=True,
    )


def _bincount(name: str, column: str) -> Case:
    def form(library: Any, d: SimpleNamespace, _: int) -> Any:
        return library.bincount(getattr(d, column))

    return Case(f"histogram/{name}", form, form, form, to_host=True)


def _gather(name: str, length: int) -> Case:
    return Case(
        f"copy/{name}",
        lambda gpu, d, _: gpu.take(rows_of(d.x, length), getattr(d, name)),
        lambda xp, d, _: rows_of(d.x, length)[getattr(d, name)],
        lambda torch, d, _: rows_of(d.x, length).index_select(0, getattr(d, name)),
    )


def _upload(torch: Any, d: SimpleNamespace, array: Any) -> Any:
    return torch.from_numpy(array).to(d.x.device)


CASES = (
    Case(
        "scan/plain",
        lambda gpu, d, _: gpu.cumsum(d.x),
        lambda xp, d, _: d.x.cumsum(),
        lambda torch, d, _: d.x.cumsum(0),
    ),
    Case(
        "scan/widened",
        lambda gpu, d, _: gpu.cumsum(d.ints),
        lambda xp, d, _: d.ints.cumsum(),
        lambda torch, d, _: d.ints.cumsum(0),
    ),
    Case(
        "scan/unaligned",
        lambda gpu, d, _: gpu.cumsum(d.x[1:]),
        lambda xp, d, _: d.x[1:].cumsum(),
        lambda torch, d, _: d.x[1:].cumsum(0),
    ),
    Case(
        "scan/rows",
        lambda gpu, d, _: gpu.cumsum(rows_of(d.x, _PAGE), 1),
        lambda xp, d, _: rows_of(d.x, _PAGE).cumsum(1),
        lambda torch, d, _: rows_of(d.x, _PAGE).cumsum(1),
    ),
    Case(
        "scan/3-columns",
        lambda gpu, d, _: gpu.cumsum(rows_of(d.x, 3), 0),
        lambda xp, d, _: rows_of(d.x, 3).cumsum(0),
        # Its own scan along so long an outer axis takes seconds.
        lambda torch, d, _: torch.stack([c.cumsum(0) for c in rows_of(d.x, 3).unbind(1)], 1),
    ),
    Case(
        "scan/offsets",
        lambda gpu, d, _: gpu.scan(d.ints, offsets=d.offsets),
        _segmented,
        _segmented,
    ),
    Case(
        "scan/host-to-host",
        lambda gpu, d, _: gpu.cumsum(d.host.x),
        lambda xp, d, _: xp.asarray(d.host.x).cumsum(),
        lambda torch, d, _: _upload(torch, d, d.host.x).cumsum(0),
        to_host=True,
    ),
    *map(_even, BIN_COUNTS),
    Case(
        "histogram/automatic-range",
        lambda gpu, d, _: gpu.histogram(d.x, 100)[0],
        lambda xp, d, _: xp.histogram(d.x, 100)[0],
        lambda torch, d, _: torch.histc(d.x, 100),
        to_host=True,
    ),
    _given("given-edges", "edges"),
    _given("log-edges", "log_edges"),
    Case(
        "histogram/weights",
        lambda gpu, d, turn: gpu.histogram(d.x, 100, span(turn), weights=d.y)[0],
        lambda xp, d, turn: xp.histogram(d.x, 100, span(turn), weights=d.y.astype(float))[0],
        lambda torch, d, turn: torch.bincount((d.x * (100 / span(turn)[1])).int(), d.y.double())[
            :100
        ],
        to_host=True,
    ),
    Case(
        "histogram/filter",
        lambda gpu, d, turn: gpu.histogram(d.x, 100, (0, 1), where=d.y.between(0.5, span(turn)[1]))[
            0
        ],
        lambda xp, d, turn: xp.histogram(d.x[(d.y >= 0.5) & (d.y <= span(turn)[1])], 100, (0, 1))[
            0
        ],
        lambda torch, d, turn: torch.histc(
            d.x.where((d.y >= 0.5) & (d.y <= span(turn)[1]), -1), 100, 0, 1
        ),
        to_host=True,
    ),
    Case(
        "histogram/two-axes",
        lambda gpu, d, turn: gpu.histogram2d(d.x, d.y, 256, (span(turn), (0, 1)))[0],
        lambda xp, d, turn: xp.histogram2d(d.x, d.y, 256, (span(turn), (0, 1)))[0],
        lambda torch, d, turn: torch.bincount(
            (d.x * (256 / span(turn)[1])).int() * 256 + (d.y * 256).int()
        )[: 1 << 16],
        to_host=True,
    ),
    Case(
        "histogram/short-rows",
        _our_short_rows,
        _short_rows,
        _short_rows,
        to_host=True,
    ),
    _bincount("bincount", "ints"),
    _bincount("bincount-bytes", "bytes"),
    Case(
        "histogram/fill",
        _fill,
        lambda xp, d, _: d.total + xp.histogram(d.x, 100, span(0))[0],
        lambda torch, d, _: d.total + torch.histc(d.x, 100, *span(0)),
    ),
    Case(
        "histogram/host-data",
        lambda gpu, d, turn: gpu.histogram(d.host.x, 100, span(turn))[0],
        lambda xp, d, turn: xp.histogram(xp.asarray(d.host.x), 100, span(turn))[0],
        lambda torch, d, turn: torch.histc(_upload(torch, d, d.host.x), 100, *span(turn)),
        to_host=True,
    ),
    _gather("rows", _ROW),
    _gather("pages", _PAGE),
    Case(
        "copy/lookup",
        lambda gpu, d, _: gpu.take(d.host.table, d.bytes, resident=True),
        lambda xp, d, _: xp.asarray(d.host.table)[d.bytes],
        lambda torch, d, _: _upload(torch, d, d.host.table)[d.bytes.int()],
    ),
    Case(
        "copy/ragged",
        lambda gpu, d, _: gpu.take_ragged(d.offsets, d.x, d.segments)[1],
        _ragged,
        _ragged,
    ),
    Case(
        "copy/scatter",
        lambda gpu, d, _: gpu.scatter(rows_of(d.x, _ROW), d.rows),
        _scatter,
        _scatter,
    ),
    Case(
        "transfer/put",
        lambda gpu, d, _: gpu.put(d.host.x),
        lambda xp, d, _: xp.array(d.host.x),
        lambda torch, d, _: _upload(torch, d, d.host.x),
    ),
    Case(
        "transfer/fetch",
        lambda gpu, d, _: d.x.numpy(),
        lambda xp, d, _: d.x.copy() if xp is np else d.x,
        lambda torch, d, _: d.x,
        to_host=True,
    ),
)
