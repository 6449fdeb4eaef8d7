"""What a command or a call is given becomes its data and its `Study`."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from os import PathLike
from typing import Any

from farm.data.baskets import read_baskets
from farm.data.reading import check_sheets, is_bundled, load_table, open_table
from farm.data.study_file import StudyFile, is_study_file
from farm.errors import FarmError
from farm.notices import notice
from farm.schema.table import Declarations, Table
from farm.study import READING, Study, options_of
from farm.threads import thread_count

DEFAULT_MEMORY = "1GB"
INTERPRETER_BYTES = 300e6  # Python, the libraries and the compiled kernels
CELL_BYTES = 20  # a float64, and three float32 degrees
BASKET_OPTIONS = ("baskets", "by", "item")
TARGET_OPTIONAL = ("mine", "compare", "report")  # whose answer is quite another without one


def begin(
    call: str,
    data: Any,
    options: Mapping[str, Any],
    *,
    declared: bool | None = None,
    read: Callable[[Any, Study], Any] | None = None,
) -> tuple[Any, Study]:
    """Check a call's options, add those of a study file, and `read` the data if that is a path.

    With `declared`, a table that names its own outcome supplies any that the options leave out.
    Where it is False, not even a study file does.
    """
    study, file = Study.of(call, options), None
    if is_study_file(data):
        file = StudyFile.read(data)
        data, study = file.data, file.study(call, options, outcome=declared is not False)
    thread_count(study.n_jobs)
    if isinstance(data, str | PathLike):
        data = (read or read_whole)(data, study)
    elif reading := study.given(READING):
        raise FarmError(f"{next(iter(reading))} says how to read a file, so it needs a path.")
    if file and file.left_out:
        data.attrs["ignore"] = {**Declarations.of(data).ignore, **file.left_out}
    if isinstance(data, Table):
        study = study.about(data.schema)
    elif declared and study.target is None:
        declarations = Declarations.of(data)
        time = study.time or (declarations.time if "time" in options_of(call) else None)
        study = replace(study, target=declarations.target, time=time)
    asks_nothing = study.target is None and study.finds_the_best and not study.consequent
    if declared and asks_nothing and call in TARGET_OPTIONAL and not _of_baskets(study):
        notice("No outcome is named, so a rule may conclude any column. Name one with --target.")
    check_sheets(data, study := study.with_needs_met(call))
    return data, study


def _of_baskets(study: Study) -> bool:
    return not study.given(READING).keys().isdisjoint(BASKET_OPTIONS)


def read_whole(path: Any, study: Study, **learnt: Any) -> Any:
    """Baskets, if the study says so, or else a frame."""
    options = study.given(READING)
    if _of_baskets(study):
        options.pop("baskets", None)
        return read_baskets(path, **options)
    return load_table(path, **options, **learnt)


def read_or_stream(path: Any, study: Study) -> Any:
    """As `read_whole`, but a table that would not fit in memory is left ready to stream."""
    options = study.given(READING)
    if _of_baskets(study) or is_bundled(path):
        return read_whole(path, study)
    file = open_table(path, keep_cells=table_budget(study.memory) // CELL_BYTES, **options)
    return file.whole() if file.kept else file


def table_budget(memory: str | int | None) -> int:
    """The bytes that a table may take, of a bound on the whole process such as "2GB"."""
    given = DEFAULT_MEMORY if memory is None else memory
    size = re.fullmatch(r"(\d{1,18}(?:\.\d*)?)\s*(?:([kmgt])i?)?b?", str(given).strip().lower())
    if not size or (total := float(size[1]) * 1000 ** " kmgt".index(size[2] or " ")) < 1e6:
        raise FarmError(f"memory must be a size of at least 1MB, such as 2GB, not {memory!r}.")
    return int(max(total - INTERPRETER_BYTES, total / 10))
