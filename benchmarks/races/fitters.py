"""One tanh network, trained by each library. A fitter returns the network's `predict`."""

import warnings

import numpy as np
from scipy.optimize import least_squares
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor

from softassay.models import LMRegressor


def ours(X, y, hidden, seed, iterations=None):
    return LMRegressor(hidden, seed, epochs=iterations, starts=1, ordered=False).fit(X, y).predict


def mlp(X, y, hidden, seed, iterations):
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        options = {"activation": "tanh", "solver": "lbfgs", "max_iter": iterations, "random_state": seed}
        return MLPRegressor(hidden_layer_sizes=(hidden,), **options).fit(X, y)


def scikit_learn(*task):
    return mlp(*task).predict


def scipy_solution(X, y, hidden, seed, evaluations):
    """With an analytic Jacobian. Returns the solution, and the outputs as a function of weights and rows."""
    edge = hidden * (X.shape[1] + 1)
    biased = np.column_stack([X, np.ones(len(X))])

    def units(weights, rows):
        first = weights[:edge].reshape(hidden, -1)
        return np.tanh(rows @ first[:, :-1].T + first[:, -1])

    def outputs(weights, rows):
        return units(weights, rows) @ weights[edge:-1] + weights[-1]

    def jacobian(weights):
        active = units(weights, X)
        slopes = (1 - active**2) * weights[edge:-1]
        return np.hstack([(slopes[:, :, None] * biased[:, None]).reshape(len(X), -1), active, biased[:, -1:]])

    start = np.random.default_rng(seed).normal(size=edge + hidden + 1) * 0.5 / np.sqrt(X.shape[1])
    return least_squares(lambda w: outputs(w, X) - y, start, jacobian, max_nfev=evaluations + 1), outputs


def scipy(*task):
    solution, outputs = scipy_solution(*task)
    return lambda rows: outputs(solution.x, rows)


def torch_lm(X, y, hidden, seed, iterations):
    import torch
    import torch_levenberg_marquardt as tlm

    torch.manual_seed(seed)
    layers = torch.nn.Linear(X.shape[1], hidden), torch.nn.Tanh(), torch.nn.Linear(hidden, 1)
    network = torch.nn.Sequential(*layers)
    trainer = tlm.training.LevenbergMarquardtModule(network, tlm.loss.MSELoss())
    inputs, targets = torch.tensor(X).float(), torch.tensor(y[:, None]).float()
    for _ in range(iterations):
        if trainer.training_step(inputs, targets)[2]:
            break
    return lambda rows: network(torch.tensor(rows).float()).detach().numpy()
