"""Lining up large files piece by piece, so that running a sensor over them takes bounded memory."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from softassay.history.table import Table
from softassay.messages import Progress
from softassay.signals.block import NEVER, Assays, Block, Readings
from softassay.signals.conforming import check_like_the_fit
from softassay.signals.gather import Data
from softassay.signals.layout import Layout, Target
from softassay.signals.lineup import home_of, lab_of, line_up, with_formula
from softassay.signals.pieces import ReadWhole, need, or_whole, split_up

__all__ = ["ReadWhole", "in_pieces"]


def in_pieces(
    layout: Layout, data: Data, options: Mapping[str, Any], progress: Progress
) -> Iterator[tuple[Block, Table]]:
    """Each stretch of rows, with the assays that were sampled during it, and the table whose rows it has.

    Raises `ReadWhole`, perhaps after some pieces, unless together they are what `line_up` makes of the whole.
    """
    blocks = _lined_up(layout, *split_up(layout, data, options, progress))
    held, main = next(blocks)
    floor = NEVER
    for block, table in blocks:
        # A result may stand on a later row than its sample, so a block waits for the next.
        need((block.assays.sampled >= floor).all())
        assays, floor = held.assays + block.assays, int(block.clock[0])
        assays = assays[np.lexsort((assays.target, assays.sampled))]
        yield replace(held, assays=assays[assays.sampled < floor]), main
        held, main = replace(block, assays=assays[assays.sampled >= floor]), table
    yield held, main


def _lined_up(layout: Layout, pieces: Iterator[Table], others: list[Table]) -> Iterator[tuple[Block, Table]]:
    """The other tables go in with the first piece. Their readings then wait for their time."""
    after, waiting = NEVER, Readings.none()
    elsewhere = [index for index, target in enumerate(layout.targets) if _lab(target, others)]
    for piece in pieces:
        tables = [piece, *others]
        need(not any(home_of(each.name, others) and home_of(each.name, [piece]) for each in layout.columns))
        need(all(_lab(layout.targets[index], tables) != 1 for index in elsewhere))
        with or_whole():
            check_like_the_fit(layout, tables)
            block, main, waiting = line_up(layout, tables if after == NEVER else [piece], after, waiting)
        need(main is piece)
        own: Assays = (
            block.assays if after == NEVER else block.assays[~np.isin(block.assays.target, elsewhere)]
        )
        after = int(block.clock[-1])
        yield replace(block, assays=own), piece


def _lab(target: Target, tables: Sequence[Table]) -> int:
    """The number of the table with its results, from 1, or else 0."""
    extended = [with_formula(table, target.name, target.formula) for table in tables]
    home = lab_of(target.name, extended)
    return next((number for number, table in enumerate(extended, 1) if home and home[0] is table), 0)
