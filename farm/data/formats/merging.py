"""A workbook keeps a merged cell's value in its top left corner alone."""

from collections.abc import Iterable, Iterator, Sequence

Area = tuple[tuple[int, int], tuple[int, int]]  # the row and column of two corners


def unmerged(
    rows: Iterable[tuple[int, list[str]]], areas: Sequence[Area], left: int
) -> Iterator[tuple[list[str], list[str]]]:
    """Each numbered row as it is stored, and with the value in every cell that it covers.

    `left` is the sheet's column at which rows start. An area that starts above them is a heading.
    """
    waiting = sorted(areas, reverse=True)
    covering: list[tuple[int, range, str]] = []
    for number, row in rows:
        while waiting and waiting[-1][0][0] <= number:
            (top, first), (bottom, last) = waiting.pop()
            places = range(first - left, min(last - left + 1, len(row)))
            whole_width = len(places) == len(row) > 1  # a subheading
            if top == number and places and first >= left and not whole_width:
                covering.append((bottom, places, row[places[0]]))
        covering = [area for area in covering if area[0] >= number]
        spread = row.copy() if covering else row
        for _, places, value in covering:
            spread[places.start : places.stop] = [value] * len(places)
        yield row, spread
