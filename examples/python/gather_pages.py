"""Stores pages in a resident cache and gathers them by index. The device checks the bounds."""

import numpy as np

import primd

PAGE_BYTES = 4096

rng = np.random.default_rng(0)
pages = rng.integers(0, 256, (100, PAGE_BYTES), np.uint8)
slots = rng.choice(1024, len(pages), replace=False)

with primd.connect() as gpu:
    cache = gpu.zeros((1024, PAGE_BYTES), np.uint8)
    gpu.scatter(pages, slots, dst=cache)

    # The page table is resident too, so both look-ups happen on the device, in one round trip.
    page_table = gpu.put(slots)
    chain = gpu.chain()
    (gathered,) = chain.run(chain.take(cache, chain.take(page_table, [7, 99, 0, 7])))
    print(f"gathered {len(gathered)} pages, {gathered.nbytes} bytes")

    page_table[3] = 5000
    try:
        gpu.take(cache, page_table)
    except primd.OutOfBoundsError as error:
        print(f"refused: {error}")
