import functools
import operator
import pickle

import numpy as np
import pytest
from hypothesis import given, settings

import primd

from hard_data import anywhere, column, maybe_filter, random_filter, random_size, seeds
from parity import assert_same


@settings(max_examples=300)
@given(seeds)
def test_a_filter_keeps_what_numpys_operators_do(gpu, rng):
    size = random_size(rng)
    hosts = [column(rng, size) for _ in range(3)]
    kept, where = random_filter(rng, [(host, gpu.put(host)) for host in hosts], depth=4)
    assert_same(np.asarray(where), kept)
    assert_same(np.flatnonzero(where).numpy(), np.flatnonzero(kept))
    assert (where.sum(), where.any(), where.all()) == (kept.sum(), kept.any(), kept.all())


@given(seeds)
def test_a_selection_is_boolean_indexing(gpu, rng):
    a = column(rng, random_size(rng) - 1)
    kept, where = maybe_filter(rng, gpu, a.shape)
    mask = rng.random(a.shape) < 0.8
    limit = None if rng.random() < 0.5 else int(rng.integers(a.size + 2))
    found = gpu.select(anywhere(rng, gpu, a), mask=mask, where=where, limit=limit, resident=False)
    assert_same(found, a[kept & mask][:limit])


def test_a_resident_array_is_indexed_by_a_filter_or_by_bools(gpu, rng):
    a = rng.random((40, 5, 3))
    there = gpu.put(a)
    first = gpu.put(a[:, 0, 0])
    assert_same(there[there > 0.5].numpy(), a[a > 0.5])
    assert_same(there[first > 0.5].numpy(), a[a[:, 0, 0] > 0.5])
    assert_same(there[a[..., 0] > 0.5].numpy(), a[a[..., 0] > 0.5])
    assert_same(there[gpu.mask(first < 0.2)].numpy(), a[a[:, 0, 0] < 0.2])
    assert_same(there[first > 2].numpy(), a[:0])
    assert_same(gpu.select(a, where=first > 0.5, limit=3), a[a[:, 0, 0] > 0.5][:3])
    assert_same(a[there > 0.5], a[a > 0.5])
    assert_same(np.where(there > 0.5, 1, 2), np.where(a > 0.5, 1, 2))
    assert_same(np.sum(there > 0.5, axis=0), np.sum(a > 0.5, axis=0))


def test_a_limit_is_kept_across_pieces(gpu):
    a = np.arange(3_000_000, dtype=np.int32) % 1000
    there = gpu.put(a)
    for limit in (0, 1, 263, 2500, 10**9):
        found = gpu.flatnonzero(there == 7, limit=limit, resident=False)
        assert_same(found, np.flatnonzero(a == 7)[:limit])


def test_integers_of_64_bits_are_compared_exactly(gpu):
    a = np.array([2**63 - 1, 2**63, 2**64 - 1], np.uint64)
    there = gpu.put(a)
    assert np.asarray(there == 2**63).tolist() == [False, True, False]
    assert np.asarray(there.isin({2**63 - 1, 2**64 - 1})).tolist() == [True, False, True]
    assert (there < 2**64).all()
    assert (there > -(2**70)).all()


def test_a_set_may_be_large(gpu, rng):
    a, values = rng.integers(0, 10**6, 50_000), rng.permutation(10**6)[:65_536]
    assert_same(np.asarray(gpu.put(a).isin(values)), np.isin(a, values))


def test_a_filter_past_a_limit_is_refused_with_advice_that_works(gpu):
    a = np.arange(100)
    there = gpu.put(a)
    each = [there == 3 * n for n in range(17)]
    with pytest.raises(primd.ResourceExhaustedError, match=r"have 17 ranges.*16, so make a mask"):
        functools.reduce(operator.or_, each).sum()
    some = gpu.mask(functools.reduce(operator.or_, each[:16]))
    assert (each[16] | some).sum() == 17
    with pytest.raises(primd.ResourceExhaustedError, match="65537 values; they may have 65536"):
        there.isin(np.arange(65_537)).sum()
    with pytest.raises(primd.ResourceExhaustedError, match="more than 16 deep"):
        functools.reduce(lambda deep, one: (deep | one) & one, each)


def test_common_slips_are_named(gpu):
    there = gpu.put(np.arange(4))
    with pytest.raises(primd.InvalidValueError, match=r"in place of 0 < a < 1"):
        _ = 0 < there < 3
    with pytest.raises(primd.InvalidTypeError, match="needs brackets"):
        _ = (there > 0) & there
    with pytest.raises(primd.InvalidValueError, match="has 3 elements; it must have 4"):
        gpu.select(there, where=there[:3] > 0)
    with pytest.raises(primd.InvalidValueError, match="give a mask or a filter"):
        gpu.select(there)


def test_host_data_larger_than_the_device_is_selected(small, rng):
    a = rng.random(200_000)
    where = primd.Filter(a, 0.9) | primd.Filter(a, None, 0.05)
    kept = (a >= 0.9) | (a <= 0.05)
    assert_same(small.select(a, where=where), a[kept])
    assert_same(small.select(a, mask=kept, limit=700, resident=True).numpy(), a[kept][:700])
    assert_same(small.flatnonzero(where), np.flatnonzero(kept))
    assert_same(small.mask(where), kept)


def test_a_selection_is_a_step_of_a_chain_or_a_future(gpu, rng):
    a = rng.integers(-5, 6, 5000)
    chain = gpu.chain()
    sums = chain.cumsum(a)
    positive = chain.select(sums, where=sums > 0)
    selected, median = chain.run(positive, chain.quantile(positive, 0.5))
    expected = np.cumsum(a)[np.cumsum(a) > 0]
    assert_same(selected, expected)
    assert median.tolist() == [np.median(expected)]
    assert_same(gpu.submit(gpu.select, a, mask=a > 0).result(), a[a > 0])


def test_whatever_else_a_filter_is_asked_its_bools_answer(gpu):
    host = np.array([[1.0, 5, np.nan], [20, 3, 4]])
    uses = [
        lambda a: (a > 3) == (a > 4),
        lambda a: (a > 3) ^ (a > 4),
        lambda a: (a > 3) * 2 + len(a > 3),
        lambda a: (a > 3).astype(int),
        lambda a: (a > 3).all(axis=0),
        lambda a: (a > 3).sum(1),
        lambda a: (a > 3)[1],
        lambda a: ~(a > 3).any(),
        lambda a: (a > 3) & True,
        lambda a: ((a[0].reshape(3, 1) > 3) | (a[1].reshape(1, 3) > 3)).sum(),
        lambda a: np.asarray(a[[False, True]]),
        lambda a: np.add(host, 1, where=a > 3, out=np.zeros((2, 3))),
        lambda a: pickle.loads(pickle.dumps(a > 3)),
    ]
    for use in uses:
        assert_same(use(gpu.put(host)), use(host))
    assert type((host > 4) & (gpu.put(host) < 9)) is primd.Filter
