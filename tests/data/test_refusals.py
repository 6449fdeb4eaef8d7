"""Broken, ambiguous and oversized files get a message that names the cause."""

import gzip

import pytest
import xlsxwriter
from support import zipped

import farm
from farm.data.reading import load_table, open_table

ROWS = "a,b,c\n" + "1,2,x\n4,5,y\n" * 10

OPENDOCUMENT = {
    "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
    "META-INF/manifest.xml": "<manifest:manifest/>",
    "content.xml": '<table:table table:name="a"></table:table>',
}
REFUSED = {
    "it is empty": "",
    "no rows": "a,b\n\n",
    "line 22 has 2 fields, where the table has 3": ROWS + "1,2\n1,2,x\n",
    "line 22 has 4 fields": ROWS + "1,2,x,y\n",
    "line 22 has a quote that is never closed": ROWS + '1,2,"x\n' + "1,2,x\n" * 3,
    "line 2 has a quote": 'a,b\n1,"x\n2,y\n3,"z\n4,y\n',
    "--header or --no-header": "kind,7,3,5\n" + "1,2,3,4\n" * 5,
    "quotes around whole lines": '"a,b"\n"1,x"\n"2,y"\n',
    "--encoding": (ROWS * 3000).encode() + "1,2,é\n".encode("cp1252"),
    "cut off in mid-row": (ROWS * 3000).encode() + b"1,2,\xc3",
    "damaged or cut off": gzip.compress(ROWS.encode())[:-12],
    "zip file that holds nothing": zipped({"folder/": ""}),
    r"OpenDocument workbook\. Save it as \.xlsx": zipped(OPENDOCUMENT),
    "table.csv is damaged": b"PAR1\x15\0\0\0 and no more",
    "SPSS": b"$FL2@(#) SPSS DATA FILE",
    "and not text": bytes(64) + b"\x01\x02",
    "no @data": "@relation r\n@attribute x numeric\n",
    "sparse ARFF": "@relation r\n@attribute x numeric\n@data\n{0 1}\n",
    "line 2 declares no column": "@relation r\n@attribute bag relational\n",
    "100,001 columns": "x," * 100_000 + "x\n" + "1," * 100_000 + "1\n",
    "line 22 has a cell of over 131,072": ROWS + "1,2," + "x" * 140_000 + "\n",
    "column 'c' has a cell of over": ROWS * 20 + "1,2," + "x" * 140_000 + "\n" + ROWS,
}


@pytest.mark.parametrize("cause", REFUSED)
def test_refused(saved, cause):
    with pytest.raises(farm.FarmError, match=f"^Cannot read .*{cause}"):
        farm.read_table(saved(REFUSED[cause]))


def test_line_numbers_hold_across_runs(saved, short_runs):
    with pytest.raises(farm.FarmError, match="line 206 has 2 fields"):
        farm.read_table(
            saved("a,b,c\n" + "1,2,x\n" * 99 + '\n1,2,"x\ny"\n' + "1,2,x\n" * 102 + "1,2\n1,2,x\n")
        )


@pytest.mark.parametrize(
    "content",
    [gzip.compress(b"0,0\n" * 10**6), zipped({"xl/workbook.xml": bytes(4 * 10**6)})],
    ids=["gzip", "zip"],
)
def test_a_file_that_swells(saved, content, monkeypatch):
    monkeypatch.setattr("farm.data.formats.unpacking.SMALL", 1000)
    with pytest.raises(farm.FarmError, match="unpacks to over 250 times"):
        farm.read_table(saved(content))


@pytest.mark.parametrize(
    ("limit", "cause"), [("source.MAX_TABLE", "read whole"), ("unpacking.MAX_LINE", "a line")]
)
def test_size_limits(saved, limit, cause, monkeypatch):
    monkeypatch.setattr(f"farm.data.formats.{limit}", 4)
    with pytest.raises(farm.FarmError, match=cause):
        farm.read_table(saved(ROWS))


def test_a_stray_cell_far_from_the_table(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "far.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write(0, 0, "x")
        sheet.write(5_000, 10_000, "stray")
    with pytest.raises(farm.FarmError, match="5,001 rows and 10,001 columns"):
        farm.read_table(path)


@pytest.mark.parametrize(
    "options",
    [
        {"delimiter": ";;"},
        {"decimal": "x"},
        {"encoding": "klingon"},
        {"encoding": "hex"},
        {"skip_rows": -1},
        {"skip_rows": 99},
        {"header": 0},
        {"sheet": "Data"},
    ],
)
def test_bad_options(saved, options):
    with pytest.raises(farm.FarmError):
        farm.read_table(saved(ROWS), **options)


def test_no_such_table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.csv").write_text(ROWS)
    for source, cause in [("*.csv", "no such file"), ("wdcb", "'wdbc'"), (".", "no Parquet")]:
        with pytest.raises(farm.FarmError, match=cause):
            load_table(source)


def test_one_message_names_the_strays_of_every_column(saved):
    rows = [f"{n % 41},{n % 37},{n % 31},{n % 2}\n" for n in range(200)]
    rows[4], rows[8] = "ask,1,2,0\n", "3,lost,torn,1\n"
    path = saved("".join(["a,b,c,y\n", *rows]))
    for data in path, open_table(path):
        with pytest.raises(
            farm.FarmError, match=r"(?s)'ask' in row 5.*'lost' in row 9.*'torn' in row 9"
        ):
            farm.mine(data, "y")
