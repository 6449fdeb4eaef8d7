"""The rules that ARFF, Orange, Parquet and workbooks have of their own."""

import numpy as np
import pandas as pd
import pytest
import xlsxwriter
from support import roles

import farm

ARFF = """\
@relation r % of a trial
@attribute size numeric % in mm {rounded}
@attribute "kind of it" {NA, 'a, b', "it's", '5%', '{x}'} % as declared
@data % from here
"""


def test_arff_comments_and_quotes(read):
    rows = """1,NA % it's first\n2, "it's"\n3,'a, b'% "\n4\t'5%'\n5,'it\\'s'\n?,?\n7,'{x}'"""
    assert read(ARFF + rows) == {
        "size": [1, 2, 3, 4, 5, None, 7],
        "kind of it": ["NA", "it's", "a, b", "5%", "it's", None, "{x}"],
    }


def test_a_declared_label_is_never_missing(saved):
    table = farm.read_table(saved(ARFF + "1,NA\n2,NA\n3,'5%'\n4,'5%'\n5,?\n" * 4))
    rules = farm.mine(table, "kind of it")
    assert (rules.n_rows, rules.schema["kind of it"].categories) == (16, ("5%", "NA"))


def test_arff_weights_however_late(saved):
    table = farm.read_table(saved(ARFF + "1,NA\n" * 300 + "2,'a, b', {5} % five alike\n"))
    assert table.iloc[-2:].to_numpy().tolist() == [[1, "NA", 1], [2, "a, b", 5]]
    assert "--weight" in table.attrs["ignore"]["weight"]


def test_a_short_arff_row_is_named(read):
    with pytest.raises(farm.FarmError, match="line 6 has 1 field"):
        read(ARFF + "1,NA\n2 % ,NA\n3,NA\n")


ROWS = [[n, n + 0.5, n % 3 + 1, "BM"[n % 2]] for n in range(12)]
ORANGE = {
    "three rows": [
        ["no.", "size", "grade", "y"],
        ["s", "continuous", "1 2 3", "d"],
        ["meta", "note=in\\ mm", "", "class"],
    ],
    "one row": [["mS#no.", "C#size", "D#grade", "cD#y"]],
}


@pytest.mark.parametrize("kind", ORANGE)
@pytest.mark.parametrize("delimiter", [",", "\t", ";", None])
def test_orange_headers(saved, tmp_path, kind, delimiter):
    rows = ORANGE[kind] + ROWS
    if delimiter:
        path = saved("".join(delimiter.join(map(str, row)) + "\n" for row in rows))
    else:
        with xlsxwriter.Workbook(path := tmp_path / "t.xlsx") as book:
            sheet = book.add_worksheet()
            for at, row in enumerate(rows):
                sheet.write_row(at, 0, row)
    table = farm.read_table(path)
    assert (list(table), table.attrs["target"]) == (["no.", "size", "grade", "y"], "y")
    assert table["size"].tolist() == [row[1] for row in ROWS]
    assert roles(table) == ["marked so in the file", "numeric", "categorical", "categorical"]


def test_what_only_looks_like_orange(read):
    assert read("kind,use\ncontinuous,d\ndiscrete,c\ncontinuous,c\n")["use"] == ["d", "c", "c"]
    assert list(read("C# skill,Case#1\n1,2\n")) == ["C# skill", "Case#1"]


def test_parquet_rows_without_a_partition(tmp_path):
    pd.DataFrame({"site": ["a", None], "x": [1, 2]}).to_parquet(tmp_path, partition_cols=["site"])
    table = farm.read_table(tmp_path).sort_values("x")
    assert table["site"].fillna("").tolist() == ["a", ""]


def test_parquet_types_and_names(tmp_path):
    frame = pd.DataFrame(
        {
            "__x": np.float32([1.5, -999.9, 2.5]),
            "pain": pd.Categorical(["severe", "none", "mild"], ["none", "mild", "severe"], True),
        },
        index=[7, 3, 9],
    )
    frame.to_parquet(path := tmp_path / "t.parquet", row_group_size=1)
    table = farm.read_table(path, missing=[-999.9])
    assert list(table) == ["__x", "pain"]
    assert table["__x"].isna().tolist() == [False, True, False]
    pain = farm.Vocabulary.fit(table).schema["pain"]
    assert (pain.categories, pain.ordered) == (("none", "mild", "severe"), True)


def test_a_delta_table_is_refused(tmp_path):
    pd.DataFrame({"x": [1]}).to_parquet(tmp_path / "part-0.parquet")
    (tmp_path / "_delta_log").mkdir()
    with pytest.raises(farm.FarmError, match=r"Delta table.*removed"):
        farm.read_table(tmp_path)


def test_merged_cells(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.merge_range("B2:E2", "Cohort B")
        sheet.write_row("B3", ["site", "age", "left", "right"])
        sheet.merge_range("B4:B6", "north")
        sheet.merge_range("B7:B8", "south")
        sheet.write_column("C4", [41, 52, 63, 74, 35])
        sheet.merge_range("D4:E5", "clear")
        for row in 6, 7, 8:
            sheet.write_row(f"D{row}", ["mass", "cyst"])
        sheet.merge_range("B9:D9", "Source: our own clinic")
    assert farm.read_table(path).to_dict("list") == {
        "site": ["north"] * 3 + ["south"] * 2,
        "age": [41, 52, 63, 74, 35],
        "left": ["clear"] * 2 + ["mass"] * 3,
        "right": ["clear"] * 2 + ["cyst"] * 3,
    }
