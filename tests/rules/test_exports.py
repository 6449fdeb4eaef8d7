import json
import random
import zipfile
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from support import baskets, rule_values

import farm
from farm.saving.atomic import atomic_path

AWKWARD = ["a,b", 'say "x"', "é", "=1+1", "<script>", "50%_|"]


@pytest.fixture
def awkward():
    return farm.mine([AWKWARD] * 3 + [["other"]] * 3, min_support=0.5)


def strict_json(path):
    return json.loads(path.read_text("utf-8"), parse_constant=pytest.fail)


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx", ".parquet"])
def test_tables_read_back(tmp_path, awkward, suffix):
    path = tmp_path / f"rules{suffix}"
    awkward.save(path)
    expected = awkward.to_frame()
    if suffix == ".xlsx":
        found = pd.read_excel(path, engine="calamine")
        assert b"<f>" not in zipfile.ZipFile(path).read("xl/worksheets/sheet1.xml")
    elif suffix == ".parquet":
        found = pd.read_parquet(path)
    else:
        found = pd.read_csv(path, sep="," if suffix == ".csv" else "\t")
        expected = expected.replace("=1+1", "'=1+1")
    pd.testing.assert_frame_equal(found, expected, check_dtype=False)


def test_markup_formats_escape_names(tmp_path, awkward):
    awkward.save(tmp_path / "rules.md")
    awkward.save(tmp_path / "rules.tex")
    markdown, latex = ((tmp_path / f"rules.{end}").read_text("utf-8") for end in ("md", "tex"))
    assert r"| \<script\> | 50%\_\| |" in markdown
    assert r"\textless{}script\textgreater{} & 50\%\_\textbar{} &" in latex


def test_pmml_holds_the_rules(tmp_path, awkward):
    awkward.save(tmp_path / "rules.pmml")
    model = ElementTree.parse(tmp_path / "rules.pmml").find("{*}AssociationModel")
    names = {item.get("id"): item.get("value") for item in model.findall("{*}Item")}
    sides = {
        side.get("id"): frozenset(names[item.get("itemRef")] for item in side)
        for side in model.findall("{*}Itemset")
    }
    found = {
        (sides[rule.get("antecedent")], sides[rule.get("consequent")]): float(rule.get("lift"))
        for rule in model.findall("{*}AssociationRule")
    }
    assert found == rule_values(awkward, "lift")
    with pytest.raises(farm.FarmError, match="PMML has no fuzzy rules"):
        farm.mine(farm.load_dataset("haberman")).save(tmp_path / "fuzzy.pmml")


def test_infinite_conviction_survives(tmp_path):
    rules = farm.mine(baskets("AB x2, C x2, CD, D"), min_support=0.1, prune=False, min_confidence=0)
    assert rules.sort("conviction").to_frame()["conviction"].tolist()[:2] == [np.inf] * 2
    rules = farm.mine(baskets("AB x2, C x2"))
    rules.save(tmp_path / "rules.csv")
    rules.save(tmp_path / "rules.json")
    assert pd.read_csv(tmp_path / "rules.csv").loc[0, ["lift", "conviction"]].tolist() == [
        2,
        np.inf,
    ]
    assert float(strict_json(tmp_path / "rules.json")["rules"][0]["conviction"]) == np.inf


@pytest.mark.parametrize(
    "settings", [{"bootstrap": 2, "t_norm": "min"}, {"crisp": True}, {"min_support": 1}]
)
def test_json_loads_back_whole(tmp_path, settings):
    table = farm.load_dataset("ljubljana")
    rules = farm.mine(table, "outcome", **settings)
    rules.save(tmp_path / "rules.json")
    loaded = farm.Rules.load(tmp_path / "rules.json")
    assert loaded.to_frame().equals(rules.to_frame())
    assert (loaded.vocabulary, loaded.summary()) == (rules.vocabulary, rules.summary())
    assert loaded.score(table[:100]).to_frame().equals(rules.score(table[:100]).to_frame())


def test_a_newer_format_is_refused_by_name(tmp_path):
    (tmp_path / "new.json").write_text('{"format": "farm-rules", "version": 99}')
    with pytest.raises(farm.FarmError, match="version 99"):
        farm.Rules.load(tmp_path / "new.json")


def places(node):
    for key in (
        range(len(node)) if isinstance(node, list) else node if isinstance(node, dict) else ()
    ):
        yield node, key
        yield from places(node[key])


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("kind", ["rules", "vocabulary"])
def test_a_damaged_file_raises_only_farm_errors(tmp_path, kind):
    table, chance, path = farm.load_dataset("haberman"), random.Random(0), tmp_path / "file.json"
    junk = [None, -1, 0, 1e308, 10**400, "", "x", [], [[]], {}, {"a": 1}, True, ["x", 1]]
    refused, whole = 0, tmp_path / "whole.json"
    mined = farm.mine(table, "survival", top=3)
    (mined if kind == "rules" else mined.vocabulary).save(whole)
    for _ in range(400):
        document = strict_json(whole)
        parent, key = chance.choice(list(places(document)))
        if chance.random() < 0.2:
            del parent[key]
        else:
            parent[key] = chance.choice(junk)
        path.write_text(json.dumps(document))
        try:
            rules = farm.Rules.load(path) if kind == "rules" else farm.mine(table, vocabulary=path)
            repr(rules), rules.score(table)
        except farm.FarmError:
            refused += 1
    assert 100 < refused < 400


def test_the_input_is_never_replaced(tmp_path):
    path = tmp_path / "data.csv"
    farm.load_dataset("haberman").to_csv(path, index=False)
    before = path.read_bytes()
    (tmp_path / "link.csv").symlink_to(path)
    for name in "data.csv", "link.csv":
        with pytest.raises(farm.FarmError, match="is the input"):
            farm.mine(farm.read_table(path)).save(tmp_path / name)
    assert path.read_bytes() == before


def test_a_failed_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "rules.csv"
    path.write_text("old")
    with pytest.raises(farm.FarmError, match="No space left"), atomic_path(path) as scratch:
        scratch.write_text("half")
        raise OSError(28, "No space left on device")
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("rules.csv", "old")]
