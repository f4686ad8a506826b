"""Sharded tables."""

import functools
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from primd._bins import EvenBins, IntegerBins, LogBins
from primd._errors import InvalidTypeError, NoColumnError
from primd._operands import Host
from primd._result import Histogram, to_histogram
from primd._tables.bins import ColumnBins
from primd.dask._columns import Column, Keep, ShardedArray, ShardedFilter, both, keep_of
from primd.dask._functions import extent, finite, fixed, needs_extent
from primd.dask._shards import Parts, Shards


@dataclass(frozen=True, eq=False, repr=False)
class ShardedTable:
    """A Dask DataFrame whose partitions are resident tables. `persist` makes one."""

    _shards: Shards
    _part: int
    _meta: Any  # An empty DataFrame like it.
    _divisions: Any
    _keep: Keep | None = None
    _extents: dict[str, Host | None] = field(default_factory=dict)

    @property
    def columns(self) -> list[str]:
        return [*map(str, self._meta.columns)]

    def __len__(self) -> int:
        if self._keep is None:
            return sum(self._shards.rows)
        return int(ShardedFilter(self._shards, self._keep).sum())

    def __getitem__(self, key: Any) -> Any:
        """A name gives that column. A filter gives the rows that pass, and copies nothing."""
        if isinstance(key, list):
            raise InvalidTypeError("choose a sharded table's columns before persist")
        if isinstance(key, ShardedFilter):
            keep = both(self._keep, keep_of(key, self._shards, self._keep))
            return replace(self, _keep=keep, _extents={})
        if (key := str(key)) not in self.columns:
            raise NoColumnError(f"the table has no column {key!r}; it has {self.columns[:30]}")
        return ShardedArray(self._shards, Column(self._part, key, self._keep), self._dtypes[key])

    def crossfilter(
        self, bins: Mapping[str, Any], where: Mapping[str, ShardedFilter | None] | None = None
    ) -> dict[str, Histogram[Host]]:
        """As `Table.crossfilter`."""
        alike = {name: self._fixed(name, given) for name, given in bins.items()}
        keeps = {
            name: keep_of(given, self[name]._shards, self._keep)
            for name, given in (where or {}).items()
            if given is not None
        }
        rows = Column(self._part, None, self._keep)

        def work(parts: Parts) -> Any:
            table: Any = rows.selected(parts)
            own = [*parts[: rows.part], table, *parts[rows.part + 1 :]]
            return table.crossfilter(alike, {name: keep(own) for name, keep in keeps.items()})

        found: dict[str, Histogram[Host]] = self._shards.reduce(
            work, lambda one, other: {name: _added(one[name], other[name]) for name in one}
        )
        return found

    def to_dask(self) -> Any:
        """Its partitions are fetched when it is computed."""
        import dask.dataframe  # It needs pandas, which arrays do not.
        import pyarrow

        rows = Column(self._part, None, self._keep)

        def fetch(parts: Parts) -> Any:
            frame = pyarrow.table(rows.selected(parts)).to_pandas()
            if rows.keep is not None and type(frame.index).__name__ == "RangeIndex":
                frame.index = np.asarray(rows.keep(parts)).nonzero()[0]  # It was not stored.
            return frame

        tasks = [self._shards.task(index, fetch) for index in range(len(self._shards.rows))]
        return dask.dataframe.from_delayed(tasks, self._meta, self._divisions, verify_meta=False)

    def __repr__(self) -> str:
        return f"primd.dask.ShardedTable(columns={self.columns}, shards={len(self._shards.rows)})"

    @functools.cached_property
    def _dtypes(self) -> dict[str, Any]:
        part, names = self._part, self.columns

        def work(parts: Parts) -> dict[str, Any]:
            return {name: parts[part][name].dtype for name in names}

        return self._shards.task(0, work).compute()  # type: ignore[no-any-return]

    def _fixed(self, name: str, bins: Any) -> Any:
        """Bins that span the whole column, and so are the same in every shard."""
        column = self[name]
        if column.dtype.kind == "O" or not needs_extent(bins, None):
            return bins
        if bins is None and column.dtype.kind not in "iu":
            return None
        if name not in self._extents:
            self._extents[name] = extent(finite(column))
        ends = self._extents[name]
        if bins is None:
            return IntegerBins((0, 1) if ends is None else (int(ends[0]), int(ends[1])))
        return fixed(
            bins if isinstance(bins, EvenBins | LogBins | IntegerBins) else EvenBins(bins), ends
        )[0]


def _added(one: Histogram[Host], other: Histogram[Host]) -> Histogram[Host]:
    """Shards know different labels."""
    if one.categories is None or other.categories is None:
        return one + other
    totals: Counter[Any] = Counter()
    for own, counts in ((one.categories, one.counts), (other.categories, other.counts)):
        totals.update(dict(zip(own, counts, strict=True)))
    labels = np.array([*totals], np.result_type(one.categories, other.categories))
    edges = np.arange(1, max(labels.size, 1) + 2)
    source = ColumnBins(edges, shown=labels, of_labels=True, open_end=True)
    counts = np.array([*totals.values()] or [0], np.int64)
    sums = {"counts": counts, "flow": one.flow + other.flow}
    return to_histogram(sums, [edges], [True], False, (source,))
