"""The `.dic` file that SEER*Stat writes beside an export: its names, and its codes' labels."""

import configparser
import re
from dataclasses import dataclass

from farm.data.formats.unpacking import Input
from farm.errors import FarmError


@dataclass(frozen=True)
class SeerDictionary:
    names: list[str]
    has_header: bool
    codes: dict[int, dict[str, str]]  # for each column that was exported as codes


def seer_dictionary(export: Input) -> SeerDictionary | None:
    """None if there is none, or if it is another program's."""
    if not (path := export.beside(".dic")):
        return None
    sections = configparser.RawConfigParser(delimiters=["="], strict=False, allow_no_value=True)
    sections.optionxform = str  # type: ignore[assignment,method-assign]
    try:
        with Input(path).text() as text:
            sections.read_file(text)
        how = sections["Export Options"]
    except (configparser.Error, KeyError, FarmError, UnicodeError, AttributeError):
        return None
    names = [
        name or ""
        for section in sections.values()
        if section.name.endswith("Variables")
        for key, name in section.items()
        if re.fullmatch(r"Var\d+Name", key)
    ]
    codes = {
        at: {code: (label or "").strip('"') for code, label in sections[f"Format={name}"].items()}
        for at, name in enumerate(names)
        if how.get("Variable format") == "numeric" and f"Format={name}" in sections
    }
    return SeerDictionary(names, how.get("Variable names included") != "false", codes)
