"""Finding inputs that give the answer away, and that the plant would not have in time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from softassay.arrays import Flags, Floats
from softassay.fitting import leak_copies, leak_names, leak_sums
from softassay.fitting.leak_digits import probes
from softassay.fitting.roles import Role
from softassay.fitting.study import Study
from softassay.messages import Message, say
from softassay.recipe.burn_through import PEAK_FUNCTIONS
from softassay.signals.expressions import Expression

_FEWEST_BLANKS = 5
_MOST_CODES = 6
"""A column of numbers with no more values than this may be a grade."""


@dataclass(frozen=True)
class Leak:
    reason: Message
    certain: bool = False
    """It is left out even if no other input remains. A table of nothing but results is a lab sheet."""


def find_leaks(study: Study, lab: Role, inputs: Sequence[str]) -> dict[str, Leak]:
    layout = study.layout
    columns = [name for name in inputs if name not in layout.formulas]
    numeric = [name for name in columns if name not in layout.levels]
    table = np.array([study.rows.columns[name][study.pairs.row] for name in numeric], np.float64)
    table = table.reshape(len(numeric), len(study.pairs))
    # The strongest evidence comes last, to be the reason that is given.
    found = dict(_of_one_sample(study, lab, columns))
    found |= _graded(study, columns)
    copied = dict(_copied(study, lab, numeric, table))
    # A copy would explain the target by itself, and hide any formula among the other columns.
    others = [place for place, name in enumerate(numeric) if name not in copied]
    found |= _worked_out(study, [numeric[place] for place in others], table[others])
    found |= copied
    found |= _operands(study)
    for name in inputs:
        if name in layout.formulas and (parts := sorted(layout.needed_for([name]) & found.keys())):
            certain = any(found[part].certain for part in parts)
            found[name] = Leak(say("dropped.derived_from_leak", names=parts), certain)
    return found


def _of_one_sample(study: Study, lab: Role, columns: Sequence[str]) -> Iterator[tuple[str, Leak]]:
    if lab.is_lab:
        return
    target, frame = study.target.name, lab.table.frame
    beside = [name for name in columns if name in frame]
    numeric = [name for name in beside if name not in study.layout.levels]
    alike = [*leak_names.named_alike(target, numeric), *leak_names.named_as_repeats(target, numeric)]
    for name in alike:
        yield name, Leak(say("dropped.named_alike", name=target), certain=True)
    for name in {*leak_names.listed_among(frame.columns, {target, *alike})} & {*beside}:
        yield name, Leak(say("dropped.listed_among", name=target))
    together = sampled_together(frame, target, beside, study.target.held)
    for name in leak_names.without_logged_readings(together):
        yield name, Leak(say("dropped.sampled_together", name=target))


def _graded(study: Study, columns: Sequence[str]) -> Iterator[tuple[str, Leak]]:
    rows = study.pairs.row
    for name in columns:
        values = study.rows.columns[name]
        few = (
            name in study.layout.levels or len(np.unique(values[rows[probes(len(rows), 50)]])) <= _MOST_CODES
        )
        if few and leak_copies.grades(values[rows], study.pairs.value):
            yield name, Leak(say("dropped.graded_target", name=study.target.name))


def _copied(study: Study, lab: Role, names: Sequence[str], table: Floats) -> Iterator[tuple[str, Leak]]:
    target, pairs, frame = study.target.name, study.pairs, lab.table.frame
    results = {}
    if lab.is_lab and lab.table.times:
        # A process file may repeat any result of the sample, under any name.
        at = np.searchsorted(lab.table.times.clock, study.stamps).clip(max=frame.height - 1)
        results = {
            s.name: s.gather(at).to_numpy() for s in frame if s.dtype == pl.Float64 and s.name != target
        }
    results[target] = pairs.value
    read = study.rows.clock[pairs.row]
    for result, known in results.items():
        for place in leak_copies.interpolations(table, known, pairs, read, study.assays.sampled):
            yield names[place], Leak(say("dropped.interpolated_target", name=result))
        for place in np.flatnonzero(leak_copies.may_copy(table, known)).tolist():
            if reason := leak_copies.copies(table[place], known, pairs.row, pairs.arrival, result):
                # A process that only delays its input also equals a result that is still to come.
                yield names[place], Leak(reason, certain=reason.code == "dropped.equals_target")


def _worked_out(study: Study, names: Sequence[str], table: Floats) -> Iterator[tuple[str, Leak]]:
    target, results = study.target.name, study.pairs.value
    causes = leak_sums.moves_with(table, results)
    in_step = leak_copies.in_step(table, results)
    has_causes = bool((causes & ~in_step).any())
    reasons = dict.fromkeys(leak_copies.averages(table, study.pairs), "dropped.averaged_target")
    for place in np.flatnonzero(in_step).tolist():
        if leak_copies.rescales(table[place], results, has_causes):
            reasons[place] = "dropped.rescaled_target"
    for search, code in (
        (leak_sums.ratio_parts, "dropped.part_of_target"),
        (leak_sums.sum_parts, "dropped.adds_up_to_target"),
    ):
        # One formula may hide another, as a sheet has deviations from both an aim and a limit.
        while len(left := [place for place in range(len(names)) if place not in reasons]) > 1:
            if not (parts := search(table[left], results, causes[left])):
                break
            reasons |= {left[part]: code for part in parts}
    for place, code in reasons.items():
        yield names[place], Leak(say(code, name=target))


def _operands(study: Study) -> Iterator[tuple[str, Leak]]:
    formula = study.target.formula
    # Windboxes are read as they happen, so they give nothing away about a peak that is still to come.
    if formula and not (formula.startswith(PEAK_FUNCTIONS) and study.recipe.horizon):
        for name in Expression(formula).names:
            yield name, Leak(say("dropped.part_of_target", name=study.target.name), certain=True)


def sampled_together(frame: pl.DataFrame, target: str, names: Sequence[str], held: bool) -> list[str]:
    """The columns that get a new value on just the rows where the target does."""

    def news(name: str) -> Flags:
        series = frame[name].fill_null(strategy="forward")
        return (series.ne_missing(series.shift()) if held else frame[name].is_not_null()).to_numpy()

    own = news(target)
    if (~own).sum() < max(_FEWEST_BLANKS, 0.05 * len(own)):
        return []
    alike = []
    for name in names:
        other = news(name)
        if (other & own).sum() >= 0.5 * own.sum() and (other & ~own).sum() <= 0.05 * min(
            own.sum(), (~own).sum()
        ):
            alike.append(name)
    # Where most columns are blank on the same few rows, those rows are empty and that is all.
    limit = len(names) - 1 if own.mean() <= 0.6 else len(names) // 2
    return alike if len(alike) <= limit else []
