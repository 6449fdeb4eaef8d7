"""The columns that REDCap adds to an export, which say nothing of a patient."""

import re

from farm.data.formats.source import Source

_OWN_COLUMN = re.compile(r"record[_ ]id|redcap_\w+|\w+___\w+|.* \(choice=.*\)", re.I)
_FORM_STATUS = re.compile(r"\w+_complete|Complete\?(?: \(\d+\))?")
_REPEAT = re.compile(r"redcap_repeat_\w+|Repeat Instrument|Repeat Instance")


def leave_out_bookkeeping(source: Source) -> None:
    statuses = [at for at, name in enumerate(source.names) if _FORM_STATUS.fullmatch(name)]
    if statuses and any(map(_OWN_COLUMN.fullmatch, source.names)):
        repeats = [at for at, name in enumerate(source.names) if _REPEAT.fullmatch(name)]
        for at in statuses + repeats:
            source.leave_out(at, "REDCap's bookkeeping")
