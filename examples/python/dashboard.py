"""A dashboard bins resident columns again each time a filter moves. Only the counts travel."""

import numpy as np

import primd

rng = np.random.default_rng(0)
flights = 1_000_000
hours = rng.integers(0, 24, flights, np.uint8)
delays = rng.exponential(5.0 + hours).astype(np.float32)

# A loader publishes the columns once. They outlive its connection.
with primd.connect() as gpu:
    gpu.put(hours, name="flights/hour", if_taken="replace")
    gpu.put(delays, name="flights/delay", if_taken="replace")

with primd.connect() as gpu:
    hour, delay = gpu.open("flights/hour"), gpu.open("flights/delay")

    # As the slider moves, each query cancels the one before.
    query = None
    for first in range(7):
        if query is not None:
            query.cancel()
        query = gpu.submit(gpu.histogram, delay, 200, where=hour.between(first, first + 3))
    counts, edges = query.result()
    print(f"{counts.sum()} flights from 6 to 9 o'clock, delayed by up to {edges[-1]:.0f} minutes")

    heatmap, _, _ = gpu.histogram2d(hour, delay, bins=(24, 12), range=((0, 24), (0, 120)))
    print(f"most punctual hour: {heatmap[:, 0].argmax()}")

    hour.delete()
    delay.delete()
