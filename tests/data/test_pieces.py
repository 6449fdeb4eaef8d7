"""However a file is cut up, it gives the table that it gives whole."""

import numpy as np
import pandas as pd
import pytest

import farm
from farm.data.reading import open_table


def late_surprises():
    """Each column changes its ways near the end, long after the first rows were judged."""
    rows = [f"{n};{n};{n % 3 + 1}.500;YES;Oct-14;P{n};" for n in range(150)]
    rows += [f"{n},5;V{n};1.234,5;yes;0-4;P{n};" for n in range(150, 400)]
    return "\n".join(["a;b;c;d;e;f;", *rows, ""])


def test_a_late_cell_changes_how_early_ones_are_read(saved, short_runs):
    table = farm.read_table(saved(late_surprises()))
    assert table.iloc[1].tolist() == [1, "1", 2500, "yes", "10-14", "P1"]
    assert table.iloc[-1].tolist() == [399.5, "V399", 1234.5, "yes", "0-4", "P399"]


@pytest.mark.parametrize("size", [7, 400, 1000])
def test_pieces_of_text(saved, short_runs, size):
    whole = farm.read_table(path := saved(late_surprises()))
    pieces = list(open_table(path).pieces(size))
    assert [len(piece) for piece in pieces[:-1]] == [size] * (399 // size)
    pd.testing.assert_frame_equal(pd.concat(pieces), whole, check_dtype=False, check_exact=True)
    assert pieces[-1].attrs == whole.attrs


def test_pieces_of_parquet_can_be_read_again(tmp_path):
    random = np.random.default_rng(0)
    for part in range(3):
        table = pd.DataFrame({"x": random.normal(size=50), "y": ["no", "No", "no"][part]})
        table.to_parquet(tmp_path / f"{part}.parquet", row_group_size=16)
    file = open_table(tmp_path)
    assert (file.rows, file.names) == (150, ["x", "y"])
    for size in (11, 64):
        pd.testing.assert_frame_equal(pd.concat(file.pieces(size)), farm.read_table(tmp_path))


def test_a_file_that_changes_between_passes(saved):
    file = open_table(saved("x,y\n1,2\n3,4\n"))
    saved("x,y\n1,2\n3,word\n")
    with pytest.raises(farm.FarmError, match="changed"):
        list(file.pieces(10))


def test_many_distinct_labels_are_tidied_like_few(read):
    cells = [f" P{n}" if n % 9 == 0 else f"P{n}" for n in range(6000)] + ["NULL", "é\xa0"]
    labels = read("\n".join(["x,y", *(f"{cell},1" for cell in cells), ""]))["x"]
    assert labels == [f"P{n}" for n in range(6000)] + [None, "é"]


def test_a_word_after_many_numbers_is_seen(read):
    cells = [f"{n}%" for n in range(6000)] + ["lost"]
    assert read("\n".join(["y,x", *(f"1,{cell}" for cell in cells), ""]))["x"][-2:] == [
        "5999",
        "lost",
    ]
