import numpy as np
import pytest

import primd

from parity import assert_same


def test_steps_feed_each_other_in_one_request(daemon, gpu, rng):
    table, indices = rng.integers(0, 9, (50, 4)), rng.integers(0, 50, 20)
    before = daemon.requests("(?!release|renew|get_ticket)\\w+")
    chain = gpu.chain()
    sums, totals = chain.scan(chain.take(table, indices), axis=-1, return_totals=True)
    counted = chain.count(totals, primd.IntegerBins(), where=totals.between(10, None))
    actual = chain.run(chain.cumsum(counted.counts), sums)
    assert daemon.requests("(?!release|renew|get_ticket)\\w+") == before + 1

    rows = table[indices].sum(axis=1)
    assert_same(actual, (np.bincount(rows[rows >= 10]).cumsum(), table[indices].cumsum(axis=1)))


def test_each_result_goes_where_it_is_told(gpu):
    chain, target = gpu.chain(), gpu.zeros(5, int)
    counted = chain.count([0, 1, 1, 9], [0, 1, 2])
    counts, _, edges = chain.run(
        counted.counts.resident(), counted.flow.into(target[2:]), counted.edges
    )
    assert counts.numpy().tolist() == [1, 2]
    assert target.numpy().tolist() == [0, 0, 0, 1, 0]
    assert_same(edges, np.array([0, 1, 2]))


def test_out_and_dst_are_written_without_being_asked_for(gpu):
    on_host, held, total = np.zeros(3), gpu.zeros(3, int), gpu.accumulator([0, 2, 9], dtype=int)
    chain = gpu.chain()
    sums = chain.cumsum([1, 2, 3])
    chain.scan(sums, reverse=True, out=on_host)
    chain.scatter(sums, [2, 1, 0], held)
    chain.fill(total, held)
    assert chain.run() == ()
    assert (on_host.tolist(), list(held), list(total)) == ([10, 9, 6], [6, 3, 1], [1, 2])


def test_a_pending_result_can_be_a_destination(gpu):
    chain = gpu.chain()
    (patched,) = chain.run(chain.scatter([0], [1], chain.cumsum([1, 1, 1])))
    assert patched.tolist() == [1, 0, 3]


def test_a_gathered_stack_has_a_region_and_channels(gpu, rng):
    stack = rng.integers(0, 2, (5, 6, 7, 3), np.uint8)
    chain = gpu.chain()
    frames = chain.take(gpu.put(stack), [4, 1])
    counted = chain.count(frames, [1, 2], region=np.s_[1:3, 2:], channels=True, segments=2)
    (counts,) = chain.run(counted.counts)
    assert_same(counts[..., 0], stack[[4, 1], 1:3, 2:].sum(axis=(1, 2), dtype=int))


def test_a_chain_runs_again_on_what_its_host_arrays_then_hold(gpu):
    chain, values = gpu.chain(), np.array([1, 1])
    sums = chain.scan(values, carry=primd.Carry())
    assert chain.run(sums)[0].tolist() == [1, 2]
    values[0] = 10
    assert chain.run(sums)[0].tolist() == [12, 13]


def test_operands_and_results_may_be_larger_than_a_message(small):
    chain, a = small.chain(), np.arange(5000)
    (reversed_sums,) = chain.run(chain.take(chain.cumsum(a), a[::-1]))
    assert_same(reversed_sums, a.cumsum()[::-1])


def test_a_failure_names_its_step(gpu):
    chain = gpu.chain()
    taken = chain.take([1, 2], chain.cumsum([1, 1]))
    with pytest.raises(IndexError, match=r"steps?\W+1"):
        chain.run(taken)


def test_a_pending_result_belongs_to_its_chain(gpu):
    chain, other, carry = gpu.chain(), gpu.chain(), primd.Carry()
    sums = chain.scan([1], carry=carry)
    with pytest.raises(ValueError, match="only in the chain that made it"):
        other.run(other.cumsum(sums))
    with pytest.raises(ValueError, match="only in the chain that made it"):
        gpu.cumsum(sums)
    with pytest.raises(ValueError, match="its own chain"):
        other.run(sums)
    with pytest.raises(ValueError, match="use count"):
        gpu.histogram(sums)
    with pytest.raises(TypeError, match="no elements yet"):
        np.asarray(sums)
    with pytest.raises(ValueError, match="only one place"):
        chain.run(sums, sums.resident())
    with pytest.raises(ValueError, match="not the steps of one"):
        chain.scan([1], carry=carry)


def test_host_arrays_that_need_converting_are_read_at_each_run(gpu):
    floats, indices = np.zeros(3), np.array([-1, -1, -1])
    chain = gpu.chain()
    wanted = (
        chain.cumsum(floats, dtype=np.uint8),
        chain.take([10, 20, 30], indices),
        chain.scatter([1, 2, 3], indices, np.zeros(3, int)),
        chain.take_ragged([0, 1, 2, 3], [4, 5, 6], indices)[1],
    )
    floats[:], indices[:] = [1.5, 300, 2], [1, -3, 2]
    results = [result.tolist() for result in chain.run(*wanted)]
    assert results == [[1, 45, 47], [20, 10, 30], [2, 1, 3], [5, 4, 6]]
