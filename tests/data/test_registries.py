"""What registries and trial systems export."""

import pandas as pd
import pytest
import xlsxwriter
from support import roles, zipped

import farm

PATIENTS = [
    [
        f"Z-{n:03}",
        str(40 + n),
        ["Positive", "Negative"][n % 2],
        ["0:LIVING", "1:DECEASED"][n % 3 > 0],
    ]
    for n in range(30)
]
NAMES = ["PATIENT_ID", "AGE", "ER", "OS_STATUS"]
TABLE = dict(zip(NAMES, map(list, zip(*PATIENTS, strict=True)), strict=True))
TABLE["AGE"] = list(range(40, 70))


def lines(*rows, delimiter="\t"):
    return "".join(delimiter.join(map(str, row)) + "\n" for row in rows)


def test_cbioportal(read):
    above = [
        ["#Patient", "Age", "Receptor", "State"],
        ["#Code of a patient", "Age, in years", "The patient's receptor", "State at the end"],
        ["#STRING", "NUMBER", "STRING", "STRING"],
        ["#1", 1, 1, 1],
    ]
    assert read(lines(*above, NAMES, *PATIENTS)) == TABLE


def test_a_header_may_start_with_a_hash(read):
    assert list(read("# made today\n#chrom,start\nx,1\ny,2\n")) == ["#chrom", "start"]
    assert list(read("#name,city\nann,Rome\nbo,Oslo\n")) == ["#name", "city"]


def test_tcga(read):
    further = [
        ["code", "age_seen", "er_result", "state"],
        ["CDE_ID:1", "CDE_ID:2", "CDE_ID:", "CDE_ID:"],
    ]
    assert read(lines(NAMES, *further, *PATIENTS)) == TABLE


def test_a_first_patient_with_a_word_for_a_number_is_no_header(read):
    first = ["Z-999", "lost", "Positive", "2:OTHER"]
    assert read(lines(NAMES, first, *PATIENTS))["PATIENT_ID"][0] == "Z-999"


@pytest.mark.parametrize("word", ["Blank(s)", "[Not Available]", "[Not Applicable]", "~", "'--"])
def test_registries_words_for_missing(column, word):
    assert column("1", word, "3") == [1, None, 3]
    assert column("T1", word, "T2") == ["T1", None, "T2"]


def test_seer_pads_its_numbers(saved):
    sizes = ["Blank(s)" if n % 2 else f"{n:03}" for n in range(60)]
    assert roles(farm.read_table(saved(lines(["n", "size"], *enumerate(sizes)))))[1] == "numeric"


def test_seer_names_and_labels_come_from_the_dictionary(saved, read):
    saved(
        "[Export Options]\nVariable format=numeric\nVariable names included=false\n\n"
        "[Variables]\nVar1Name=Year\nVar1Dimension=Row\nVar2Name=ER (1990+)\nVar3Name=Size\n\n"
        '[Format=Year]\n0=1975\n1=1976\n\n[Format=ER (1990+)]\n0="Positive"\n1=Blank(s)\n',
        "export.dic",
    )
    assert read("0\t0\t5\n1\t1\t7\n", "export.txt") == {
        "Year": [1975, 1976],
        "ER (1990+)": ["Positive", None],
        "Size": [5, 7],
    }
    assert list(read("0\t5\n1\t7\n", "export.txt")) == ["col1", "col2"]
    saved("3\nwords\nof\na spelling checker\n", "export.dic")
    assert read("a\tb\n0\t5\n", "export.txt") == {"a": [0], "b": [5]}


@pytest.mark.parametrize(
    "names",
    [
        ["record_id", "age", "pain___1", "baseline_complete"],
        ["Record ID", "Age", "Pain (choice=Back)", "Complete?"],
    ],
)
def test_redcaps_form_status_is_left_out(saved, names):
    rows = [[n, 40 + n, n % 2, n % 3] for n in range(30)]
    table = farm.read_table(saved(lines(names, *rows, delimiter=",")))
    assert roles(table) == ["an identifier", "numeric", "categorical", "REDCap's bookkeeping"]
    assert "ignore" not in farm.read_table(saved("age,course_complete\n40,1\n")).attrs


def test_a_zip_that_holds_one_table(read, tmp_path):
    text = lines(NAMES, *PATIENTS)
    papers = {"__MACOSX/a/._t.txt": "x", "a/": "", "README.txt": "About", "a/t.names": "About"}
    assert read(zipped({"a/t.txt": text, **papers})) == TABLE
    pd.DataFrame(TABLE).to_parquet(tmp_path / "t.parquet")
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        for at, row in enumerate([NAMES, *PATIENTS]):
            sheet.write_row(at, 0, row)
    for name in "t.parquet", "t.xlsx":
        assert read(zipped({name: (tmp_path / name).read_bytes()})) == TABLE
    with pytest.raises(farm.FarmError, match=r"holds 2 files \(a, b\)"):
        read(zipped({"a": text, "b": text}))


GENES = [
    [f"made-up gene {g}", f"G{g}_at", *(37 * g * s % 911 - 99 for s in range(2, 8))]
    for g in range(1, 13)
]
SAMPLES = ["1", "2", "5", "6", "3", "4"]


def test_genes_in_rows(read, caplog):
    text = lines(["Description", "Probe", *SAMPLES], *GENES)
    assert list(read(text)) == ["Description", "Probe", *SAMPLES]
    assert "--transpose" in caplog.text
    caplog.clear()
    by_gene = {row[1]: row[2:] for row in GENES}
    assert read(text, transpose=True) == {"sample": list(map(int, SAMPLES)), **by_gene}
    assert "--transpose" not in caplog.text


def test_transposing_drops_what_describes_a_gene_and_keeps_a_row_of_classes(read):
    rows = [[f"G{g}", 7000 + g, f"{g},5", "P", g, "A", -g] for g in range(1, 9)]
    header = ["Hugo_Symbol", "Entrez_Gene_Id", "s1", "call", "s2", "call", "s3"]
    table = read(lines(header, *rows, ["class", "", "ALL", "", "AML", "", "ALL"]), transpose=True)
    assert list(table) == ["sample", *(row[0] for row in rows), "class"]
    assert table["sample"] == ["s1", "s2", "s3"]
    assert (table["G2"], table["class"]) == ([2.5, 2, -2], ["ALL", "AML", "ALL"])


def test_a_row_of_ranks_is_data(read):
    assert next(iter(read(lines([2, 1, 3, 5, 4], [5, 4, 3, 1, 2], [1, 2, 4, 3, 5])))) == "col1"


def test_where_a_gene_lies_is_no_sample(read):
    rows = [[f"G{g}", "chr1", 900 * g, 950 * g, "+", 50 * g, g, 2 * g] for g in range(1, 9)]
    header = ["Geneid", "Chr", "Start", "End", "Strand", "Length", "a.bam", "end of therapy"]
    table = read(lines(header, *rows), transpose=True)
    assert (table["sample"], table["G3"]) == (header[-2:], [3, 6])


@pytest.mark.parametrize(
    ("first", "kind"), [("^DATABASE = Geo", "dataset"), ('!Series_title\t"A"', "series_matrix")]
)
def test_geos_table_is_found_below_its_notes(read, first, kind):
    notes = f"{first}\n" + "!note = one, two, three\n" * 300
    table = lines(["ID_REF", "GSM1", "GSM2"], ["a_at", 1.5, 2], ["b_at", 3, 4])
    found = read(f"{notes}!{kind}_table_begin\n{table}!{kind}_table_end\n", transpose=True)
    assert found == {"sample": ["GSM1", "GSM2"], "a_at": [1.5, 2], "b_at": [3, 4]}
    with pytest.raises(farm.FarmError, match="a GEO file with no table"):
        read(notes)
