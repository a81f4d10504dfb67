import shutil
from types import SimpleNamespace

import numpy as np

from ncrft_allennlp.plugin.pretrained.layer_cache import LayerCache

ARRAYS = {bytes([key]): np.full((5, 2, 10), key, np.float16) for key in range(5)}  # 200 bytes each


def kept(cache):
    for key, array in ARRAYS.items():
        cache.store(key, array)
    found = {key: out for key in ARRAYS if cache.read_into(key, out := np.empty((5, 2, 10), np.float16))}
    assert all(np.array_equal(array, ARRAYS[key]) for key, array in found.items())
    return len(found)


def test_it_keeps_what_fits_and_warns_once(caplog):
    assert kept(LayerCache(1000)) == 5
    assert kept(LayerCache(700)) == 3
    assert caplog.text.count("cache_gigabytes") == 1


def test_it_leaves_half_of_the_disk_free(monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=900))
    assert kept(LayerCache(10**9)) == 2


def test_another_process_does_without(monkeypatch):
    cache = LayerCache(1000)
    assert kept(cache) == 5
    monkeypatch.setattr("os.getpid", lambda: -1)
    assert kept(cache) == 0
