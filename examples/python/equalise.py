"""Equalises each frame of an image stack, by the histogram of a region of interest.

The pixels stay in shared memory, so the daemon must be on this node, and have --shm-socket.
"""

import numpy as np

import primd

rng = np.random.default_rng(0)
frames = rng.binomial(255, np.linspace(0.2, 0.6, 8)[:, None, None], (8, 240, 320)).astype(np.uint8)
region = np.s_[40:200, 60:260]

with primd.connect() as gpu:
    stack, equalised = gpu.shared_zeros((2, *frames.shape), np.uint8)
    stack[:] = frames  # A camera or a decoder would write straight into it.

    # A histogram of each frame, and a scan of each histogram, in one round trip.
    chain = gpu.chain()
    levels = chain.count(stack, primd.IntegerBins((0, 255)), region=region, segments=len(stack))
    (cumulative,) = chain.run(chain.cumsum(levels.counts, axis=1))
    tables = (255 * cumulative // cumulative[:, -1:]).astype(np.uint8)

    # Each frame looks its pixels up in its own table.
    chain = gpu.chain()
    chain.run(*(chain.take(table, stack[i]).into(equalised[i]) for i, table in enumerate(tables)))

print(f"contrast rose from {frames[0].std():.1f} to {equalised[0].std():.1f}")
