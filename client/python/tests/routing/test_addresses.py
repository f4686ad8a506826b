"""Addresses that are refused before anything is dialled."""

import pytest

import primd

from daemons import ROOT
from placement import ranked


def test_the_tests_rank_replicas_as_the_shared_vectors_say():
    text = (ROOT / "tests/client/placement_vectors.tsv").read_text(encoding="utf-8")
    vectors = [line.split("\t") for line in text.splitlines() if not line.startswith("#")]
    assert len(vectors) > 10
    for group, addresses in vectors:
        assert ranked(group, sorted(addresses.split())) == addresses.split()


@pytest.mark.parametrize(
    ("address", "kind", "words"),
    [
        ([], ValueError, "list of daemons is empty"),
        ("127.0.0.1:1,", ValueError, "has ''; each must be HOST:PORT"),
        ("127.0.0.1:1,127.0.0.1", ValueError, "has '127.0.0.1'"),
        ("127.0.0.1:1,127.0.0.1:65536", ValueError, "has '127.0.0.1:65536'"),
        ("127.0.0.1:1,::1:2", ValueError, "has '::1:2'"),
        ("127.0.0.1:1 127.0.0.1:2", ValueError, "it must be HOST:PORT"),
        (["127.0.0.1:1", "http://127.0.0.1:2"], ValueError, "has 'http://127.0.0.1:2'"),
        (["127.0.0.1:1,127.0.0.1:2", "127.0.0.1:3"], ValueError, "has '127.0.0.1:1,127"),
        ([("127.0.0.1", 1)], TypeError, "sequence of strings"),
        (b"127.0.0.1:1", TypeError, "sequence of strings"),
    ],
)
def test_a_bad_list_is_refused_with_its_bad_entry(address, kind, words):
    with pytest.raises(kind, match=words) as raised:
        primd.connect(address)
    assert isinstance(raised.value, primd.Error)
