"""Many workers fill one weighted histogram. A fill that is sent twice counts once."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

import primd

WORKERS, BATCHES = 4, 5


def simulate(worker, batch):
    """Returns the masses of some events, and their weights."""
    rng = np.random.default_rng([worker, batch])
    return 91.2 + 1.25 * rng.standard_cauchy(10_000), rng.uniform(0.5, 1.5, 10_000)


def work(worker):
    """This could as well run in another process, or on another machine."""
    with primd.connect() as gpu:
        spectrum = gpu.open_accumulator("physics/mass")
        for batch in range(BATCHES):
            masses, weights = simulate(worker, batch)
            for _ in range(2):  # As if the first answer had been lost.
                spectrum.fill(masses, weights=weights, fill_id=(f"worker-{worker}", batch))


with primd.connect() as gpu:
    bins = primd.EvenBins(60, (60, 120))
    spectrum = gpu.accumulator(bins, weighted=True, name="physics/mass", if_taken="replace")
    with ThreadPoolExecutor(WORKERS) as pool:
        list(pool.map(work, range(WORKERS)))
    result = spectrum.snapshot()
    spectrum.delete()

peak, (below, above, _) = result.counts.argmax(), result.flow
error = np.sqrt(result.squares[peak])
print(f"peak from {result.edges[peak]:.0f} GeV: {result.counts[peak]:.0f} +- {error:.0f} events")
print(f"{below:.0f} below the bins, {above:.0f} above")
