"""Takes rows from a string column in Arrow's layout. Only the daemon knows the result's size."""

import itertools

import numpy as np

import primd

cities = ["Oslo", "", "São Paulo", "Nairobi", "東京", "Reykjavík"]
encoded = [city.encode() for city in cities]

with primd.connect() as gpu:
    # These are the two buffers of a pyarrow.StringArray: its bytes, and where each row starts.
    text = gpu.put(b"".join(encoded))
    sizes = gpu.put([len(row) for row in encoded])
    offsets = gpu.scan(sizes, exclusive=True, include_total=True, dtype=np.int32)

    new_offsets, new_text = gpu.take_ragged(offsets, text, [4, 1, 2, 2, 0])
    data = new_text.numpy().tobytes()
    taken = [data[start:stop].decode() for start, stop in itertools.pairwise(new_offsets)]

print(taken)
