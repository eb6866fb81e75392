"""The RBF method: centres by k-means, then output weights by passes of recursive least squares."""

import numpy as np

from softassay.arrays import Floats
from softassay.models.networks import NetworkModel
from softassay.models.networks.radial import gaussian_activations, kmeans_centres, neighbour_widths
from softassay.models.presets.fit import NetworkFit, rmse_curves
from softassay.models.presets.plan import Plan
from softassay.models.trainers.loop import Stop
from softassay.models.trainers.recursive import PRIOR_VARIANCE, rls_pass

_FORGETTING = 0.9924
_PASSES = 20


def fit_rbf(
    plan: Plan, parts: dict[str, tuple[Floats, Floats]], rng: np.random.Generator, ordered: bool
) -> NetworkFit:
    X, Y = parts["training"]
    y = np.ascontiguousarray(Y[:, 0])
    centres = kmeans_centres(X, plan.hidden or 1, rng)
    widths = neighbour_widths(centres, plan.overlap)
    features = {
        name: np.column_stack([gaussian_activations(x, centres, widths), np.ones(len(x))])
        for name, (x, _) in parts.items()
    }
    # Among independent experiments, the last rows have no claim to count for more.
    forgetting = plan.forgetting or (_FORGETTING if ordered else 1.0)
    weights = np.append(np.zeros(len(centres)), y.mean())
    covariance = PRIOR_VARIANCE * np.eye(len(weights))
    curves: dict[str, list[float]] = {name: [] for name in parts}

    def record() -> list[float]:
        for name, (_, targets) in parts.items():
            curves[name].append(float(np.mean((features[name] @ weights - targets[:, 0]) ** 2)))
        return curves["training"]

    variance = record()[0]
    stop: Stop = "epochs"
    for _ in range(plan.epochs or _PASSES):
        rls_pass(weights, covariance, features["training"], y, forgetting)
        before, after = record()[-2:]
        if after <= plan.goal * variance or abs(after - before) < 1e-3 * before:
            stop = "goal" if after <= plan.goal * variance else "converged"
            break
    model = NetworkModel("gaussian", centres.T.copy(), widths, weights[:-1], float(weights[-1]))
    return NetworkFit((model,), stop, rmse_curves(curves, 1.0), covariance, forgetting)
