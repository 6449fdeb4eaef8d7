"""Kernels give the same interpreted or compiled, for any processor, with or without a cache."""

import gc
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import seeded

from farm import compiling
from farm.fuzzy import kmeans
from farm.schema import census

LOOPS = [(kmeans, "_fit"), (census, "_tally_sorted")]
PLAIN = {name: getattr(module, name).__wrapped__ for module, name in LOOPS}
COMPILED = {name: compiling.in_place(function) for name, function in PLAIN.items()}


def centres_by(loops, values, k):
    with pytest.MonkeyPatch.context() as patch:
        for module, name in LOOPS:
            patch.setattr(module, name, loops[name])
        return kmeans.term_centres(*census.tally(values), k, balanced=True).tolist()


@seeded
@given(st.integers(0, 10**6), st.integers(0, 400), st.integers(2, 6), st.integers(0, 4))
def test_centres_are_the_same_to_the_last_bit(seed, n_rows, k, digits):
    values = np.append(np.random.default_rng(seed).standard_t(2, n_rows).round(digits), np.nan)
    assert centres_by(PLAIN, values, k) == centres_by(COMPILED, values, k)


def test_a_loop_compiles_once_it_has_seen_enough(monkeypatch):
    monkeypatch.setattr(compiling, "_keep_on_disk", lambda *_: None)
    monkeypatch.setattr(compiling, "INTERPRETED_VALUES", 10)
    first = compiling.once_worthwhile(lambda values: values[0])
    assert [type(first(np.ones(4))) for _ in range(3)] == [np.float64, np.float64, float]
    assert gc.isenabled()


@seeded
@given(st.integers(0, 10**6), st.sampled_from([8, 64, 256]), st.booleans())
def test_bins_keep_the_rows_the_mean_and_the_ends(seed, size, weighted):
    random = np.random.default_rng(seed)
    values = random.standard_t(2, 2_000).round(3)
    weights = random.exponential(size=2_000) if weighted else np.ones(2_000)
    means, counts = census.NumberCensus.of(values, weights).bounded(size).tally()
    assert len(means) <= size
    assert (np.diff(means) > 0).all()
    assert (means[0], means[-1]) == (values.min(), values.max())
    assert (counts.sum(), counts @ means) == pytest.approx((weights.sum(), weights @ values))
    assert np.sort(counts)[-2] < 2 * weights.sum() / (size // 2) + 10 * weights.max()


def printed_by(script, folder, **variables):
    """In a new interpreter, with an empty cache in `folder`."""
    (folder / "script.py").write_text(script)
    root, cache = Path(compiling.__file__).parents[1], folder / "cache"
    variables = {**os.environ, "PYTHONPATH": str(root), "NUMBA_CACHE_DIR": str(cache), **variables}
    command = [sys.executable, "-B", folder / "script.py"]
    done = subprocess.run(command, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_a_generic_processor_counts_a_long_table_under_min(tmp_path):
    script = """
import farm, numpy
print(farm.frequent_itemsets(numpy.full((20_000, 2), 0.5), t_norm="min").sums.tolist())
"""
    assert printed_by(script, tmp_path, NUMBA_CPU_NAME="generic") == str([10_000.0] * 3)


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on the size of files")
@pytest.mark.parametrize("most_bytes", [0, 3_000], ids=["no room", "room for the index only"])
def test_a_full_disk_only_loses_the_cache(most_bytes, tmp_path):
    script = f"""
import resource
from farm.compiling import callback, kernel
def double(x): return 2 * x
def nothing(x): pass
resource.setrlimit(resource.RLIMIT_FSIZE, ({most_bytes}, {most_bytes}))
callback(nothing).ctypes(0)
print(kernel(double)(21))
"""
    assert printed_by(script, tmp_path) == "42"
    assert list(tmp_path.rglob("*double*.nb[ic]")) == []
