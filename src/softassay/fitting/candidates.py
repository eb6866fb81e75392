"""The members that each `--model` puts forward. Their errors in replay then decide their weights."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from softassay.arrays import Ints
from softassay.errors import InputError
from softassay.fitting.bench import Bench, View, describe
from softassay.messages import say
from softassay.models.gaussian import fit_gaussian
from softassay.models.kalman import Head
from softassay.models.linear import LinearModel
from softassay.models.presets import train_network
from softassay.models.regression import fit_pls, random_units
from softassay.models.trainers.recursive import PRIOR_VARIANCE
from softassay.models.trees import fit_boosted, fit_extra
from softassay.results import Training
from softassay.sensor.members import HiddenUnits
from softassay.signals.tracker import CONSTANT

_NONE = np.empty(0, np.int64)
_MOST_CURVED_INPUTS = 24
_MOST_NETWORK_ROWS = 4000
_MOST_TREE_ROWS = 10_000


def put_forward(bench: Bench) -> None:
    match bench.recipe.model:
        case "auto":
            _auto(bench)
        case "linear":
            _linear(bench)
        case "pls":
            _pls(bench)
        case "trees":
            _trees(bench)
        case preset:
            for view in _and_with_lab(bench, bench.present):
                _network(bench, preset, view if bench.recipe.inputs else _most_relevant(bench, view))


def _auto(bench: Bench) -> None:
    nothing = replace(bench.present, name="nothing", columns=_NONE)
    bench.add_fixed("mean", nothing, _NONE)
    if bench.has_lab:
        bench.add_member("last", replace(nothing, reads_lab=True), "fixed", bench.results[:1])
    _linear(bench)
    if not bench.recipe.direction:
        _pls(bench)
        _curved_heads(bench)
    if bench.recipe.effort == "quick":
        return
    _trees(bench)
    if bench.recipe.direction:
        return
    present = _most_relevant(bench, bench.present)
    bench.add_fixed("gaussian", present, _gaussian(bench, present, _NONE))
    _network(bench, "lm", present)
    if bench.has_lags:
        _curved_dynamics(bench)


def _and_with_lab(bench: Bench, view: View) -> Iterator[View]:
    yield view
    if bench.has_lab:
        yield bench.with_lab(view)


def _most_relevant(bench: Bench, view: View) -> View:
    keep = np.sort(np.argsort(-bench.relevance(view), kind="stable")[:_MOST_CURVED_INPUTS])
    return replace(view, columns=view.columns[keep])


def _linear(bench: Bench) -> None:
    for inputs in (bench.present, bench.lagged)[: 1 + bench.has_lags]:
        for view in _and_with_lab(bench, inputs):
            bench.add_fixed("linear", view, bench.add_stage(view, bench.ridge(view)))
            if not bench.feedback or bench.recipe.direction:
                continue
            if view.reads_lab:
                bench.add_learning("linear", view, "learning")
                bench.add_learning("linear", view, "drifting", drift=1e-3)
                bench.add_learning("linear", view, "forgetting", memory=150)
            else:
                bench.add_learning("linear", view, "agile", drift=0.1)


def _pls(bench: Bench) -> None:
    for view in _and_with_lab(bench, bench.lagged if bench.has_lags else bench.present):
        bench.add_fixed("pls", view, bench.add_stage(view, fit_pls(*bench.data(view))))


def _curved_heads(bench: Bench) -> None:
    """Random tanh units beside the inputs, under a linear head that can go on learning."""
    for view in _and_with_lab(bench, bench.present):
        count = 48 if view.reads_lab else 100
        units = random_units(bench.data(view)[0], bench.relevance(view), count, bench.rng(view.name))
        wider = replace(
            view, name=f"{view.name}+units", columns=np.append(view.columns, bench.add_stage(view, units))
        )
        if view.reads_lab:
            bench.add_learning("units", wider, "drifting", drift=1e-3)
            continue
        bench.add_fixed("units", wider, bench.add_stage(wider, bench.ridge(wider)))
        if bench.feedback:
            bench.add_learning("units", wider, "drifting", drift=0.01)
            bench.add_learning("units", wider, "agile", drift=0.1)


def _boosted(bench: Bench, view: View, less: Ints) -> Ints:
    view = replace(view, rows=view.rows[-_MOST_TREE_ROWS:])
    rounds = {"quick": 80, "normal": 150, "thorough": 400}[bench.recipe.effort]
    model = fit_boosted(*bench.data(view, less), rounds, bench.recipe.seed, bench.signs[view.columns])
    return np.append(less, bench.add_stage(view, model))


def _trees(bench: Bench) -> None:
    view = bench.present
    bench.add_fixed("boosted", view, _boosted(bench, view, _NONE))
    latest = replace(view, rows=view.rows[-_MOST_TREE_ROWS // 2 :])
    forest = fit_extra(*bench.data(latest), 50, bench.recipe.seed, bench.signs[view.columns])
    bench.add_fixed("extra", view, bench.add_stage(view, forest))
    if bench.has_lab:
        view = bench.with_lab(view)
        bench.add_fixed("boosted_change", view, _boosted(bench, view, bench.results[:1]))
        linear = bench.add_stage(view, bench.ridge(view))
        bench.add_fixed("linear_boosted", view, _boosted(bench, view, linear))


def _gaussian(bench: Bench, view: View, less: Ints) -> Ints:
    return np.append(
        less, bench.add_stage(view, fit_gaussian(*bench.data(view, less), bench.rng("gaussian")))
    )


def _curved_dynamics(bench: Bench) -> None:
    """Each input is filtered by its own linear response, and a curved model then mends the sum."""
    view, linear = bench.lagged, bench.ridge(bench.lagged)
    owners = bench.owners[view.columns]
    filters = linear.weights * (owners[:, None] == np.unique(owners))
    sizes = (bench.data(view)[0] @ filters).std(axis=0)
    filters = filters[:, np.argsort(-sizes, kind="stable")[:10]]
    total = bench.add_stage(view, linear)
    parts = bench.add_stage(view, LinearModel(np.ascontiguousarray(filters), np.zeros(filters.shape[1])))
    filtered = replace(view, columns=np.append(parts, total))
    bench.add_fixed("linear_gaussian", view, _gaussian(bench, filtered, total))
    wider = replace(view, columns=np.append(filtered.columns, bench.present.columns))
    bench.add_fixed("linear_boosted", view, _boosted(bench, wider, total))


def _network(bench: Bench, preset: str, view: View) -> None:
    recipe = bench.recipe
    view = replace(view, rows=view.rows[-_MOST_NETWORK_ROWS:]) if recipe.model == "auto" else view
    fit = train_network(preset, *bench.data(view), recipe.network, recipe.seed, ordered=not recipe.unordered)
    curves = {
        name: curve if name == "fitness" else tuple(bench.tracker.scale * error for error in curve)
        for name, curve in fit.curves.items()
    }
    description = describe(preset, view, "fixed")
    bench.trainings.append(
        Training(f"{preset}/{view.name}", description, say(f"training.{fit.stop}"), curves)
    )
    if fit.stop == "diverged":
        if recipe.model != "auto":
            raise InputError("fitting.diverged", model=preset)
        return
    bench.add_fixed(preset, view, bench.add_stage(view, fit.model))
    if fit.covariance is not None and bench.feedback:
        columns = np.append(bench.add_stage(view, HiddenUnits(fit.model)), CONSTANT)
        weights = np.append(fit.model.output_weights, fit.model.output_bias)
        prior, noise = np.full(len(weights), PRIOR_VARIANCE), fit.curves["training"][-1] ** 2 + 1e-6
        head = Head(weights, fit.covariance, np.zeros(len(weights)), prior, fit.forgetting, noise)
        bench.add_member(preset, view, "forgetting", _NONE, columns, head)
