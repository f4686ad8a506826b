"""Equalises each frame of an image stack, by the histogram of a region of interest."""

import numpy as np

import primd

rng = np.random.default_rng(0)
frames = rng.binomial(255, np.linspace(0.2, 0.6, 8)[:, None, None], (8, 240, 320)).astype(np.uint8)
region = np.s_[40:200, 60:260]

with primd.connect() as gpu:
    stack = gpu.put(frames)

    # A histogram of each frame, and a scan of each histogram, in one round trip.
    chain = gpu.chain()
    levels = chain.count(stack, primd.IntegerBins((0, 255)), region=region, segments=len(stack))
    (cumulative,) = chain.run(chain.cumsum(levels.counts, axis=1))
    tables = (255 * cumulative // cumulative[:, -1:]).astype(np.uint8)

    # Each frame looks its pixels up in its own table.
    chain, output = gpu.chain(), gpu.zeros(stack.shape, np.uint8)
    chain.run(*(chain.take(table, stack[i]).into(output[i]) for i, table in enumerate(tables)))
    equalised = output.numpy()

print(f"contrast rose from {frames[0].std():.1f} to {equalised[0].std():.1f}")
