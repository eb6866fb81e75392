"""Running what has been trained."""

from functools import partial
from itertools import cycle

import numpy as np
import polars as pl
from scipy.signal import lfilter

import softassay
from races import fitters
from races.timing import OURS, by_agreement, by_error, friedman, race, rmse
from softassay.models import LMRegressor

_INPUTS = 6


def _one_network(options):
    """Each library's `predict` with the same weights. ONNX Runtime has them in its quickest form, 32 bits."""
    import onnxruntime
    from onnx import TensorProto, helper, numpy_helper

    X, y, *_ = friedman(2000, _INPUTS, options.seed)
    ours, theirs = LMRegressor(options.hidden, 0, starts=1).fit(X, y), fitters.mlp(X, y, options.hidden, 0, 1)
    model = ours.scaling_.folded_into(ours.models_[0])
    theirs.coefs_ = [model.hidden_weights, model.output_weights[:, None]]
    theirs.intercepts_ = [model.hidden_bias, np.array([model.output_bias])]
    arrays = zip("WVbc", theirs.coefs_ + theirs.intercepts_, strict=True)
    graph = helper.make_graph(
        [
            helper.make_node(*each)
            for each in (("Gemm", "xWb", "s"), ("Tanh", "s", "h"), ("Gemm", "hVc", "y"))
        ],
        "network",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, [None, _INPUTS])],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, [None, 1])],
        [numpy_helper.from_array(array.astype(np.float32), name) for name, array in arrays],
    )
    stored = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    return ours, theirs, onnxruntime.InferenceSession(stored.SerializeToString())


def _through_network(options, title, rows, aim, calls):
    ours, theirs, session = _one_network(options)
    X = np.random.default_rng(options.seed).uniform(-1.7, 1.7, (rows, _INPUTS))
    work = {
        OURS: partial(ours.predict, X),
        "ONNX Runtime": partial(session.run, None, {"x": X.astype(np.float32)}),
        "scikit-learn": partial(theirs.predict, X),
    }
    answers = {name: call() for name, call in work.items()}
    return by_agreement(title, race(work, calls=calls), aim, answers, 1e-4)


def row(options):
    yield _through_network(options, f"One row through a {_INPUTS}-{options.hidden}-1 network", 1, 2, 200)


def million(options):
    rows = round(1_000_000 * options.scale)
    yield _through_network(
        options, f"{rows:,} rows through a {_INPUTS}-{options.hidden}-1 network", rows, 1, 1
    )


def sensor(options):
    from softassay.sensor.runner import Runner

    X, y, unseen, truth = friedman(2000, _INPUTS, options.seed)
    names = [f"x{index}" for index in range(_INPUTS)]
    frame, network = pl.DataFrame(X, names).with_columns(y=y), {"hidden": options.hidden, "starts": 1}
    runner = Runner(softassay.fit(frame, target="y", model="lm", network=network, unordered=True))
    theirs = fitters.mlp(X, y, options.hidden, options.seed, 1000)
    readings = [dict(zip(names, each, strict=True)) for each in unseen.tolist()]
    estimates = [runner.push(each).values["y"][0] for each in readings]
    errors = {OURS: rmse(estimates, truth), "scikit-learn": rmse(theirs.predict(unseen), truth)}
    mappings, arrays = cycle(readings), cycle(unseen[:, None])
    work = {OURS: lambda: runner.push(next(mappings)), "scikit-learn": lambda: theirs.predict(next(arrays))}
    title = "One row through a whole sensor, with status and interval, beside a bare `predict`"
    yield by_error(title, race(work, calls=100), 2, errors)


def forecast(options):
    """A second-order process with a known input, run on from the end of its history."""
    from sysidentpy.basis_function import Polynomial
    from sysidentpy.model_structure_selection import FROLS
    from sysidentpy.parameter_estimation import LeastSquares

    rng, past, steps = np.random.default_rng(options.seed), 1500, min(round(10_000 * options.scale), 10_000)
    u = lfilter([0.6], [1, -0.8], rng.normal(size=past + steps))
    y = lfilter([0, 0.5, 0.3], [1, -0.9, 0.2], u) + 0.1 * rng.normal(size=len(u))
    theirs = FROLS(
        ylag=2,
        xlag=2,
        n_terms=4,
        order_selection=False,
        estimator=LeastSquares(),
        basis_function=Polynomial(1),
    )
    theirs.fit(X=u[:past, None], y=y[:past, None])
    history, plan = pl.DataFrame({"u": u, "y": y})[:past], pl.DataFrame({"u": u[past:]})
    for title, settings in ("from the inputs", {}), ("fed its own estimates", {"lab_delay": 1}):
        ours = softassay.fit(history, target="y", model="linear", **settings)
        work = {
            OURS: lambda ours=ours: ours.forecast(history[-200:], steps, plan)["y_estimate"].to_numpy(),
            "SysIdentPy": lambda: theirs.predict(X=u[past - 2 :, None], y=y[past - 2 : past, None])[2:],
        }
        errors = {name: rmse(call(), y[past:]) for name, call in work.items()}
        yield by_error(
            f"Free-run forecast {title}, a step of {steps:,}", race(work, 2, units=steps), 10, errors
        )
