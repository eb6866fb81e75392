"""From a recipe and its event logs to the plan by which they are joined, now and at every later run."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from softassay.errors import InputError, unknown_column
from softassay.fitting.bounds import plain_column
from softassay.fitting.naming import listed
from softassay.history.matching import find_name, lookup, resolve
from softassay.history.table import Table
from softassay.messages import say
from softassay.recipe.heats import Phrase, parse_phrase
from softassay.recipe.recipe import Recipe
from softassay.recipe.spans import microseconds
from softassay.results import Dropped
from softassay.signals.block import NEVER
from softassay.signals.events import NOT_YET
from softassay.signals.expressions import Expression
from softassay.signals.gather import Gathered
from softassay.signals.heats import comparable, keys_of, read_events
from softassay.signals.kinds import names_in
from softassay.signals.layout import Anchor, HeatPlan, Log, Summary

_KEEP_UNIT = ("first", "last", "sum", "mean", "min", "max")
_NEED_TIMES = ("duration", "since_first", "since_last")


@dataclass(frozen=True)
class Planned:
    plan: HeatPlan
    tables: dict[int, Table]
    recipe: Recipe
    """Without the settings that the join has dealt with."""
    dropped: tuple[Dropped, ...]


def joins_heats(recipe: Recipe, gathered: Sequence[Gathered]) -> bool:
    untimed = len(gathered) > 1 and any(each.table.times is None for each in gathered)
    declared = any(each.source.blank_is_zero or each.source.known_at for each in gathered)
    if declared and not recipe.key:
        raise InputError("heats.key_needed", setting=say("remedy.log_settings"))
    return bool(recipe.estimate_at or recipe.per_heat or declared or (recipe.key and untimed))


def plan_heats(recipe: Recipe, gathered: Sequence[Gathered]) -> Planned:
    return _Planner(recipe, gathered).planned()


class _Planner:
    def __init__(self, recipe: Recipe, gathered: Sequence[Gathered]) -> None:
        self.recipe, self.gathered = recipe, list(gathered)
        self.place = ", ".join(each.table.source for each in gathered)
        self.known = [name for each in gathered for name in names_in(each.table)]
        self.key = resolve(recipe.key or "", self.known, self.place)
        defined = [*recipe.per_heat, *recipe.derived]
        targets = listed(recipe.target, [*defined, *self.known])
        self.outcomes = [
            resolve(name, [*defined, *self.known], self.place)
            for each in targets
            for name in self._operands(each)
        ]
        self.parts = tuple(
            name for name in self.outcomes if not any(lookup(each, [name]) for each in targets)
        )
        # Without times, the file of the results gives the heats their order.
        self.gathered.sort(key=lambda each: not {*self.outcomes} & {*each.table.frame.columns})
        self.tables = [each.table for each in self.gathered]
        self.summaries: list[list[Summary]] = [[] for _ in gathered]
        self.ignored = {lookup(name, self.known) for name in listed(recipe.ignore, self.known)}
        self.dropped: list[Dropped] = []

    def planned(self) -> Planned:
        recipe = self.recipe
        if recipe.estimate_at is None and (timed := [table for table in self.tables if table.times]):
            example = next((name for name in self.outcomes if name in self.known), timed[0].frame.columns[-1])
            raise InputError("heats.moment_needed", place=timed[0].source, example=example)
        for name, text in recipe.per_heat.items():
            if find_name(name, self.known):
                raise InputError("fitting.derived_exists", name=name, place=self.place)
            self._add(name, parse_phrase(text))
        for name in self.outcomes:
            if name not in recipe.per_heat:
                self._add(name, Phrase("last", f"`{name}`"))
        for index, summaries in enumerate(self.summaries):
            if all(summary.outcome for summary in summaries):
                summaries.extend(list(self._by_default(index)))
        self._check_totals()
        logs = tuple(map(self._log, range(len(self.tables))))
        moment = self._anchor(recipe.estimate_at)
        plan = HeatPlan(self.key, logs, moment, 0, microseconds(recipe.lab_delay), self.parts)
        tables = dict(enumerate(self.tables))
        return Planned(replace(plan, pause=_pause(plan, tables)), tables, self._rest(), tuple(self.dropped))

    def _operands(self, target: str) -> list[str]:
        formula = self.recipe.derived.get(find_name(target, self.recipe.derived) or "")
        return Expression(formula).names if formula else [target]

    def _locate(self, phrase: Phrase) -> tuple[int, Expression]:
        """The log that has all the columns of a phrase, and its formula as that log spells them."""
        bare = lookup(phrase.argument, self.known)
        formula = Expression(f"`{bare}`" if bare else phrase.argument)
        homes = [
            index
            for index, (table, source) in enumerate((each.table, each.source) for each in self.gathered)
            if all(lookup(name, names_in(table)) for name in formula.names)
            and phrase.file in (None, table.source, source.path, Path(source.path).stem)
        ]
        if len(homes) == 1:
            table = self.tables[homes[0]]
            return homes[0], Expression(formula.renamed(lambda name: resolve(name, names_in(table), "")))
        if unknown := [name for name in formula.names if not lookup(name, self.known)]:
            raise unknown_column(unknown[0], dict.fromkeys(self.known), self.place)
        text, places = f"{phrase.function}({phrase.argument})", [self.tables[i].source for i in homes]
        if homes:
            raise InputError("heats.in_several_logs", phrase=text, places=places, example=places[0])
        raise InputError("heats.in_no_log", phrase=text, place=phrase.file or self.place)

    def _add(self, name: str, phrase: Phrase | None) -> None:
        assert phrase
        index, formula = self._locate(phrase)
        table, outcome = self.tables[index], name in self.outcomes
        if table.times is None and phrase.function in _NEED_TIMES:
            raise InputError("heats.needs_times", phrase=f"{phrase.function}(…)", place=table.source)
        if not outcome and self._unknown_when(index):
            raise InputError("heats.totals_unknown", name=name, place=table.source)
        words = formula.is_column and table.frame.schema.get(formula.names[0]) == pl.String
        if words and (outcome or phrase.function in ("sum", "mean", "min", "max")):
            raise InputError("heats.not_numbers", name=name, column=formula.names[0], place=table.source)
        self.summaries[index].append(self._summary(table, name, phrase.function, formula))

    def _summary(self, table: Table, name: str, function: str, formula: Expression) -> Summary:
        unit = table.units.get(formula.names[0], "") if formula.is_column and function in _KEEP_UNIT else ""
        unit = "min" if function in _NEED_TIMES else unit
        return Summary(name, function, formula.text, unit, outcome=name in self.outcomes)

    def _unknown_when(self, index: int) -> bool:
        return self.tables[index].times is None and self.gathered[index].source.known_at is None

    def _by_default(self, index: int) -> Iterator[Summary]:
        """The inputs from a log that the recipe takes none from."""
        table = self.tables[index]
        keys = comparable(keys_of(table, self.key)).drop_nulls()
        repeated = keys.filter(keys.is_duplicated())
        names = [
            series.name
            for series in table.frame
            if not series.dtype.is_temporal() and series.name != keys.name and "`" not in series.name
            if series.name not in self.ignored and (len(repeated) or series.name not in self.outcomes)
            if find_name(series.name, [self.key]) is None
        ]
        if self._unknown_when(index):
            reason = say("dropped.untimed_total", place=table.source)
            self.dropped += [Dropped(name, reason) for name in names if name not in self.outcomes]
            return
        keyed = table.frame.filter(keys_of(table, self.key).is_not_null())
        if table.times is None and len(repeated) and keyed.n_unique() > keys.n_unique():
            raise InputError("heats.repeated_key", place=table.source, key=repeated[0])
        for name in names:
            formula, several = Expression(f"`{name}`"), table.times and len(repeated) > len(keys) / 10
            where = f" in {Path(self.gathered[index].source.path).stem}" * (self.known.count(name) > 1)
            if not several:
                if name not in self.outcomes:
                    yield self._summary(table, name + where, "last", formula)
                continue
            measured = name in self.outcomes or table.frame[name].dtype == pl.String
            for function in ("first", "last", "since_last") if measured else ("sum", "last", "count"):
                yield self._summary(table, f"{function}({name}){where}", function, formula)

    def _check_totals(self) -> None:
        """Leaving a total out will not do where the recipe asks for it, or where nothing else is left."""
        recipe, left_out = self.recipe, {str(each.name): each.reason.params["place"] for each in self.dropped}
        formulas = [*recipe.derived.values(), *filter(None, [recipe.downtime])]
        asked = [
            *listed([*recipe.inputs, *recipe.keep], self.known),
            *(n for text in formulas for n in Expression(text).names),
        ]
        if all(summary.outcome for summaries in self.summaries for summary in summaries):
            asked += reversed(left_out)
        for name in filter(None, (lookup(name, left_out) for name in asked)):
            raise InputError("heats.totals_unknown", name=name, place=left_out[name])

    def _anchor(self, text: str | None) -> Anchor | None:
        if not (phrase := parse_phrase(text or "")):
            return None
        index, formula = self._locate(phrase)
        if self.tables[index].times is None or not formula.is_column:
            raise InputError("heats.needs_times", phrase=text, place=self.tables[index].source)
        return Anchor(index, phrase.function, formula.names[0], microseconds(phrase.after))

    def _log(self, index: int) -> Log:
        table, source, summaries = self.tables[index], self.gathered[index].source, self.summaries[index]
        if table.times and source.known_at:
            raise InputError("heats.timed_totals", place=table.source)
        limits = {lookup(name, names_in(table)): ends for name, ends in self.recipe.limits.items()}
        times = [series for series in table.frame if series.dtype.is_temporal()]
        not_values = [series.name for series in times] + ([table.times.name] if table.times else [])
        used = dict.fromkeys(name for summary in summaries for name in Expression(summary.formula).names)
        measured = {each.formula.strip("`") for each in summaries if each.outcome and each.function != "sum"}
        return Log(
            name=table.source,
            signature=tuple(names_in(table)),
            timed=table.times is not None,
            ends=tuple(series.name for series in times if table.times and 2 * series.count() > len(series)),
            columns=tuple(
                plain_column(table, name, limits.get(name), name in measured)
                for name in used
                if name not in not_values
            ),
            summaries=tuple(summaries),
            seldom_blank=tuple(each.name for each in table.frame if each.count() >= 0.95 * len(each)),
            blank_is_zero=source.blank_is_zero,
            known_at=self._anchor(source.known_at),
            opens=any(each.function.endswith("first") for each in summaries)
            and any(each.outcome and each.function == "last" for each in summaries),
        )

    def _rest(self) -> Recipe:
        summaries = [summary for summaries in self.summaries for summary in summaries]
        made = [self.key, *self.recipe.derived, *(summary.name for summary in summaries)]

        def remains(name: str) -> bool:
            return bool(lookup(name, made) or not lookup(name, self.known))

        stated = {lookup(name, self.known): ends for name, ends in self.recipe.limits.items()}
        inherited = {
            summary.name: stated[name]
            for summary in summaries
            if summary.outcome and summary.function in ("first", "last")
            if (name := summary.formula.strip("`")) in stated
        }
        limits = inherited | {name: ends for name, ends in self.recipe.limits.items() if remains(name)}
        ignore = tuple(filter(remains, listed(self.recipe.ignore, [*made, *self.known])))
        return self.recipe.model_copy(update={"limits": limits, "ignore": ignore, "key": self.key})


def _pause(plan: HeatPlan, tables: dict[int, Table]) -> int:
    """A heat that has been silent for this long is over: few have so long a pause between two events."""
    keys, events = read_events(plan, tables)
    results = next(each for each in events.values() if any(s.outcome for s in each.log.summaries))
    for each in events.values():
        if not np.isin(each.heat[each.heat >= 0], results.heat).any():
            ours, theirs = (
                list(keys_of(own.table, plan.key).unique(maintain_order=True).head(2))
                for own in (each, results)
            )
            place, other = each.table.source, results.table.source
            raise InputError("heats.no_common_key", place=place, other=other, ours=ours, theirs=theirs)
    heat = np.concatenate([each.heat for each in events.values() for _ in range(2)])
    clock = np.concatenate([times for each in events.values() for times in (each.start, each.end)])
    timed = (heat >= 0) & (clock > NEVER) & (clock < NOT_YET)
    order = np.lexsort((clock[timed], heat[timed]))
    heat, steps = heat[timed][order], np.diff(clock[timed][order])
    longest = np.zeros(len(keys), np.int64)
    np.maximum.at(longest, heat[1:], steps * (np.diff(heat) == 0))
    return int(np.quantile(longest, 0.98))
