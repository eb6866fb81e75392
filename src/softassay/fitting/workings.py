"""Adding to a target's result what the chosen method found: lags, selection, and its comparisons."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from softassay.fitting.comparisons import start_errors, start_scores, tested_training
from softassay.fitting.f_test import Term
from softassay.fitting.horizons import rhythm
from softassay.fitting.leaderboard import leaderboard, winner
from softassay.fitting.orders import Orders
from softassay.fitting.portable import portable_mixes
from softassay.fitting.replay import replay_folds, scored_part, taught_by
from softassay.fitting.scores import gain, rmse
from softassay.fitting.splits import Fold
from softassay.fitting.study import Study
from softassay.fitting.training import Record, Trained
from softassay.messages import Message, say
from softassay.messages.figures import percent, quantity
from softassay.results import LagTest, PortableCost, TargetResult


def with_workings(result: TargetResult, folds: Sequence[Fold], trained: Sequence[Trained]) -> TargetResult:
    study, design = trained[-1].study, trained[-1].design
    scored = [(each, fold) for each, fold in zip(trained, folds, strict=True) if fold.scored]
    result = replace(result, selection=design.selection)
    if study.recipe.portable:
        result = _with_portable_cost(result, folds, trained)
    if design.orders:
        result = _with_lag_tests(result, study, design.orders)
    if study.recipe.model == "bp":
        result = replace(result, trainings=(*result.trainings, tested_training(*scored[-1])))
    if study.recipe.model == "ga-bp" and study.recipe.network.generations != 0:
        tolerances = [hit.tolerance for hit in result.sensor.hits]
        result = replace(result, starts=start_scores([start_errors(*each) for each in scored], tolerances))
    return result


def _with_portable_cost(
    result: TargetResult, folds: Sequence[Fold], trained: Sequence[Trained]
) -> TargetResult:
    """The same trials are replayed once more, blended and learning as they would without the limit."""
    final, study, trace = trained[-1], trained[-1].study, result.trace
    replays = replay_folds(study, folds, trained, unrestricted=True)[0]
    scored, past = scored_part(folds, replays), taught_by(folds[-1], replays)
    errors = scored.sensor.estimate - trace.actual
    extra, high, low = (-each for each in gain(trace.estimate - trace.actual, errors, study.layout.ordered))
    cost = PortableCost(result.sensor.rmse, rmse(errors), extra, low, high)
    note = say(
        "export.portable_costs" if extra >= 0.005 else "export.portable_is_free",
        error=quantity(cost.rmse, result.unit),
        unrestricted=quantity(cost.unrestricted_rmse, result.unit),
        extra=percent(extra),
        low=percent(low),
        high=percent(high),
    )
    # The sensor has merged its members, so their shares are worked out again.
    shares = portable_mixes(final, Record.of(final, past.assays, past.members, past.trust))[-1].shares
    rigid = {name: said for name, said in scored.members.items() if name.endswith("/fixed")}
    board = leaderboard(trained, final.members, shares, replace(scored, members=rigid))
    return replace(
        result, portable=cost, notes=(note, *result.notes), leaderboard=board, winner=winner(board)
    )


def _with_lag_tests(result: TargetResult, study: Study, orders: Orders) -> TargetResult:
    def test(name: str, term: Term, lags: range) -> LagTest:
        return LagTest(name, tuple(lags), len(term.lags), _timing(study, lags), term.statistic, term.critical)

    tests = {
        name: test(name, term, range(term.lags.start * orders.width, term.lags.stop * orders.width))
        for name, term in orders.terms.items()
    }
    influences = tuple(
        replace(each, lags=tests[each.name].lags, timing=tests[each.name].timing)
        if each.name in tests and tests[each.name].lags
        else each
        for each in result.influences
    )
    if orders.own:
        interval, wait = rhythm(study)
        first = interval * int(np.ceil(wait / interval))
        lags = range(first, first + interval * len(orders.own.lags), interval)
        tests = {result.name: test(result.name, orders.own, lags)} | tests
    return replace(result, influences=influences, lag_tests=tuple(tests.values()))


def _timing(study: Study, lags: range) -> Message:
    if not lags:
        return say("methods.no_lag")
    first, last = study.layout.spell_lags(lags[0]), study.layout.spell_lags(lags[-1])
    if len(lags) == 1:
        return say("verdict.delayed" if lags[0] else "verdict.at_once", delay=first)
    return say("methods.lag_range" if lags[0] else "methods.lags_from_now", first=first, last=last)
