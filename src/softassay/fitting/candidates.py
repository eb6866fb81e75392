"""The members that each `--model` puts forward. Their errors in replay then decide their weights."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from softassay.arrays import Ints
from softassay.errors import InputError
from softassay.fitting.bench import NONE, Bench, View, describe
from softassay.fitting.hidden_size import train_sized
from softassay.messages import say
from softassay.models.gaussian import fit_gaussian
from softassay.models.kalman import Head
from softassay.models.linear import LinearModel
from softassay.models.regression import fit_pls, random_units
from softassay.models.trainers.recursive import PRIOR_VARIANCE
from softassay.models.trees import fit_boosted, fit_extra
from softassay.recipe.network import NetworkSettings
from softassay.results import Training
from softassay.sensor.members import HiddenUnits
from softassay.signals.tracker import CONSTANT

_MOST_CURVED_INPUTS = 24
_CLOSE = 0.5
_MOST_TREE_ROWS = 10_000
_MOST_NETWORK_ROWS = {"normal": 2000, "thorough": 10_000}
_ROUNDS = {"quick": (40, 60), "normal": (50, 350), "thorough": (50, 950)}
_PUBLISHED = {"bp": None, "adaptive-bp": None, "wavelet": None, "rbf": None, "ga-bp": 10}
"""With the number of hidden units, where the method would otherwise search for it."""


def put_forward(bench: Bench) -> None:
    match bench.recipe.model:
        case "auto":
            _auto(bench)
        case "linear":
            _linear(bench)
        case "pls":
            for view in _and_with_lab(bench, bench.lagged):
                _pls(bench, view)
        case "trees":
            if bench.recipe.portable:
                raise InputError("export.portable_trees")
            _trees(bench)
            if bench.has_lab:
                _boosted(bench, "boosted_change", bench.with_lab(bench.present), bench.results[:1])
        case preset:
            for view in _and_with_lab(bench, bench.present):
                inputs = view if bench.recipe.inputs else _most_relevant(bench, view)
                _network(bench, preset, inputs, bench.recipe.network, _last_if_close(bench, view))


def put_forward_rivals(bench: Bench) -> None:
    """PLS and the published methods, for the leaderboard alone: blending them in has not helped."""
    if bench.recipe.model != "auto" or bench.recipe.effort == "quick":
        return
    first = len(bench.members)
    _pls(bench, bench.lagged)
    for preset, hidden in _PUBLISHED.items():
        _network(bench, preset, _for_network(bench), NetworkSettings(hidden=hidden))
    bench.rivals.update(member.name for member in bench.members[first:])


def put_forward_portable(bench: Bench) -> set[str]:
    """Return the members that never change and are small enough for a control system."""
    recipe, first = bench.recipe, len(bench.members)
    if recipe.model in ("auto", "linear") and bench.has_lab and not recipe.direction:
        for view in map(bench.with_lab, (bench.present, bench.lagged)[: 1 + bench.has_lags]):
            bench.add_fixed("linear", view, bench.linear(view))
    # They stay out of the unrestricted sensor, so that the cost is measured against an ordinary fit.
    bench.rivals.update(member.name for member in bench.members[first:])
    families = ("mean", "last", "linear", "lm", recipe.model)
    fixed = (member.name for member in bench.members if not len(member.adaptive))
    return {name for name in fixed if name.partition("/")[0] in families}


def _auto(bench: Bench) -> None:
    nothing = replace(bench.present, name="nothing", columns=NONE)
    bench.add_fixed("mean", nothing, NONE)
    if bench.has_lab:
        bench.add_member("last", replace(nothing, reads_lab=True), "fixed", bench.results[:1])
    _linear(bench)
    if not bench.recipe.direction:
        _curved_heads(bench)
    if bench.recipe.effort == "quick":
        return
    _trees(bench)
    if bench.recipe.direction:
        return
    _gaussian(bench, "gaussian", bench.present, NONE)
    _network(bench, "lm", _for_network(bench), bench.recipe.network)
    if bench.has_lags:
        _curved_dynamics(bench)
    if len(bench.simulated):
        bench.add_fixed("dynamic", bench.lagged, bench.simulated)


def _and_with_lab(bench: Bench, view: View) -> Iterator[View]:
    yield view
    if bench.has_lab:
        yield bench.with_lab(view)


def _most_relevant(bench: Bench, view: View) -> View:
    if len(view.columns) <= _MOST_CURVED_INPUTS:
        return view
    keep = np.sort(np.argsort(-bench.relevance(view), kind="stable")[:_MOST_CURVED_INPUTS])
    return replace(view, columns=view.columns[keep])


def _for_network(bench: Bench) -> View:
    view = _most_relevant(bench, bench.present)
    return replace(view, rows=view.rows[-_MOST_NETWORK_ROWS[bench.recipe.effort] :])


def _linear(bench: Bench) -> None:
    for inputs in (bench.present, bench.lagged)[: 1 + bench.has_lags]:
        for view in _and_with_lab(bench, inputs):
            learns = bench.feedback and not bench.recipe.direction
            if not (learns and view.reads_lab):
                bench.add_fixed("linear", view, bench.linear(view))
            if not learns:
                continue
            if view.reads_lab:
                bench.add_learning("linear", view, "learning", freedom=3)
                bench.add_learning("linear", view, "cautious", drift=1e-4, freedom=0.1)
                bench.add_learning("linear", view, "forgetting", memory=150)
                if inputs is bench.present:
                    bench.add_learning("linear", view, "drifting", drift=2e-3)
            else:
                bench.add_learning("linear", view, "agile", drift=0.1)
    if bench.has_lab and not bench.recipe.direction:
        bench.add_learning("linear", bench.with_lab(bench.unshifted), "forgetting", memory=150)


def _pls(bench: Bench, view: View) -> None:
    bench.add_fixed("pls", view, bench.add_stage(view, fit_pls(*bench.data(view))))


def _with_units(bench: Bench, view: View, count: int) -> View:
    units = random_units(bench.data(view)[0], bench.relevance(view), count, bench.rng(view.name))
    return replace(
        view, name=f"{view.name}+units", columns=np.append(view.columns, bench.add_stage(view, units))
    )


def _curved_heads(bench: Bench) -> None:
    """Random tanh units beside the inputs, under a linear head that can go on learning."""
    wider = _with_units(bench, bench.present, 120)
    bench.add_member("units", wider, "fixed", bench.linear(wider))
    for view in (wider, _with_units(bench, bench.unshifted, 120)) if bench.feedback else ():
        bench.add_learning("units", view, "drifting", drift=0.01)
        bench.add_learning("units", view, "agile", drift=0.1)
    if bench.has_lab:
        bench.add_learning(
            "units", _with_units(bench, bench.with_lab(bench.unshifted), 48), "drifting", drift=1e-3
        )


def _boosted(bench: Bench, family: str, view: View, base: Ints) -> None:
    """Trees mend what is left by the signals in `base`. Both a few of them and all are put forward."""
    # They see the base too, unless they could then undo a direction that it keeps.
    columns = view.columns if bench.recipe.direction else np.union1d(view.columns, base)
    inputs = replace(view, columns=columns, rows=view.rows[-_MOST_TREE_ROWS:])
    rounds = _ROUNDS[bench.recipe.effort]
    early, late = fit_boosted(*bench.data(inputs, base), rounds, bench.rng(family), bench.signs[columns])
    few = np.append(base, bench.add_stage(inputs, early))
    bench.add_member(family, view, "stopped_early", few)
    bench.add_fixed(family, view, np.append(few, bench.add_stage(inputs, late)))


def _trees(bench: Bench) -> None:
    view = bench.present
    _boosted(bench, "boosted", view, bench.linear(bench.bent(view)))
    latest = replace(view, rows=view.rows[-_MOST_TREE_ROWS // 2 :])
    forest = fit_extra(*bench.data(latest), 50, bench.rng("extra"), bench.signs[view.columns])
    bench.add_fixed("extra", view, bench.add_stage(view, forest))


def _gaussian(bench: Bench, family: str, view: View, base: Ints) -> None:
    inputs = _most_relevant(bench, bench.bent(view))
    process = fit_gaussian(*bench.data(inputs, base), bench.rng(family))
    bench.add_fixed(family, view, np.append(base, bench.add_stage(inputs, process)))


def _curved_dynamics(bench: Bench) -> None:
    """Each input is filtered by its own linear response, and a curved model then mends the sum."""
    view, owners = bench.lagged, bench.owners[bench.lagged.columns]
    filters = bench.ridge(view).weights * (owners[:, None] == np.unique(owners))
    sizes = (bench.data(view)[0] @ filters).std(axis=0)
    filters = np.ascontiguousarray(filters[:, np.argsort(-sizes, kind="stable")[:10]])
    parts, total = bench.add_stage(view, LinearModel(filters, np.zeros(filters.shape[1]))), bench.linear(view)
    filtered = replace(view, name="lagged+filtered", columns=np.append(parts, total))
    _gaussian(bench, "linear_gaussian", filtered, total)
    _boosted(bench, "boosted", replace(view, columns=np.append(parts, bench.present.columns)), total)


def _last_if_close(bench: Bench, view: View) -> Ints:
    """Where results follow each other closely, a network learns only the change since the last one.

    It could not carry the level itself beyond the range that it was trained on.
    """
    last = bench.results[:1] if view.reads_lab else NONE
    close = np.mean(bench.data(view, last)[1] ** 2) < _CLOSE * bench.y[view.rows].var()
    return last if close else NONE


def _network(bench: Bench, preset: str, view: View, settings: NetworkSettings, base: Ints = NONE) -> None:
    recipe = bench.recipe
    fit, sizes = train_sized(preset, *bench.data(view, base), recipe, settings)
    sizes = {size: bench.tracker.scale * error for size, error in sizes.items()}
    curves = {
        name: tuple(bench.tracker.scale * error for error in curve) for name, curve in fit.curves.items()
    }
    description = describe(preset, view, "fixed")
    bench.trainings.append(
        Training(f"{preset}/{view.name}", description, say(f"training.{fit.stop}"), curves, sizes)
    )
    if fit.stop == "diverged":
        if recipe.model != "auto":
            raise InputError("fitting.diverged", model=preset)
        return
    output = np.append(base, bench.add_stage(view, fit.model))
    if fit.covariance is None or not bench.feedback:
        bench.add_fixed(preset, view, output)
    else:
        bench.add_member(preset, view, "fixed", output)
        columns = np.append(bench.add_stage(view, HiddenUnits(fit.model)), CONSTANT)
        weights = np.append(fit.model.output_weights, fit.model.output_bias)
        prior, noise = np.full(len(weights), PRIOR_VARIANCE), fit.curves["training"][-1] ** 2 + 1e-6
        head = Head(weights, fit.covariance, np.zeros(len(weights)), prior, fit.forgetting, noise)
        bench.add_member(preset, view, "forgetting", base, columns, head)
