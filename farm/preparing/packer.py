"""Turn pieces of a table into the parts that `SpooledRows` keeps."""

from collections.abc import Iterator

import numpy as np

from farm.data.table import Table
from farm.fuzzy.condition import Condition, degrees_by_piece
from farm.fuzzy.outcome import Survival
from farm.mining.packed import Packing, Shape, unit_of
from farm.mining.rows import TiledRows
from farm.mining.tiling import PIECE_CELLS, PIECE_ROWS
from farm.notices import muted
from farm.preparing.plan import ItemPlan
from farm.threads import even_slices, in_threads


class Packer:
    """Bits are kept as tiles, and degrees as positions: of items, of helpers, then plain values."""

    def __init__(self, plan: ItemPlan) -> None:
        self.plan = plan
        _, tests, _, end = plan.starts
        items, helpers = ([_position(c) for c in own] for own in (plan.items, plan.helpers))
        self.items, self.helpers = list(dict.fromkeys(items)), list(dict.fromkeys(helpers))
        place = {position: at for at, position in enumerate(self.items)}
        sources = [place[position] for position in items]
        place = {position: len(place) + at for at, position in enumerate(self.helpers)}
        sources += [place[position] for position in helpers]
        shapes: list[Shape] = [(c.if_missing, *c.degrees) for c in (*plan.items, *plan.helpers)]
        plain = [*range(len(items), tests), *range(end, plan.n_columns)]
        for source, column in enumerate(plain, len(self.items) + len(self.helpers)):
            sources.insert(column, source)
            shapes.insert(column, None)
        self.packing = Packing.of(sources, shapes)

    def parts(self, table: Table, n_jobs: int) -> Iterator[tuple[np.ndarray, int]]:
        """Each with its number of rows."""
        plan = self.plan
        with muted():
            if plan.in_bits:
                return iter([(plan.tiles(table, n_jobs).tiles, len(table))])
            items = degrees_by_piece(self.items, table, plan.crisp, np.float64)
            helpers = degrees_by_piece(self.helpers, table, False, np.float64)
            survival = Survival.of(table) if plan.baseline else None

        def part(rows: slice) -> tuple[np.ndarray, int]:
            plain = [*survival[rows].against(plan.baseline)] if survival and plan.baseline else []
            plain += [] if table.weights is None else [table.weights[rows].astype(np.float32)]
            own = items(rows), helpers(rows), *(values.view(np.int32) for values in plain)
            positions = np.vstack(own, dtype=np.int32, casting="unsafe")
            return self.packing.in_order(positions, plan.grouping), rows.stop - rows.start

        most = max(1, min(PIECE_ROWS, PIECE_CELLS // plan.n_columns))
        return in_threads(part, even_slices(len(table), most), n_jobs)

    def unpacked(self, part: np.ndarray, n_rows: int, columns: np.ndarray) -> TiledRows:
        if self.plan.in_bits:
            return TiledRows(part, n_rows, True)
        return self.packing.unpacked(part, n_rows, columns)


def _position(condition: Condition) -> Condition:
    """Its degree is a value's position, with a half that rounds it when it is cut to an integer."""
    knots = len(condition.degrees)
    steps = np.arange(1, knots + 1) * unit_of(knots) + 0.5
    return condition._replace(term="position", degrees=tuple(steps.tolist()), if_missing=0.0)
