"""The genetic start, and recursive least squares."""

from functools import partial

import numpy as np

from races.timing import OURS, by_agreement, by_error, friedman, race
from softassay.models.networks.perceptron import Perceptron
from softassay.models.networks.squared_error import SquaredError
from softassay.models.trainers.genetic import evolve
from softassay.models.trainers.recursive import PRIOR_VARIANCE, rls_pass


def genetic(options):
    import pygad

    rows, individuals, generations, bound = round(150 * options.scale), 30, 50, 3
    network, (X, y, *_) = Perceptron(6, options.hidden), friedman(rows, 6, options.seed)
    objective = SquaredError(network, X, y)

    def first(seed):
        return np.random.default_rng(seed).uniform(-bound, bound, (individuals, network.size))

    def ours(seed):
        return evolve(objective, first(seed), bound, generations, 0.4, 0.1, np.random.default_rng(seed))[0]

    def theirs(seed):
        # It is lent softassay's fitness of a whole population at once, which is its quickest way.
        search = pygad.GA(
            generations,
            num_parents_mating=individuals // 2,
            fitness_func=lambda _, population, __: 1 / objective.values(np.array(population)),
            fitness_batch_size=individuals,
            initial_population=first(seed),
            parent_selection_type="rws",
            crossover_probability=0.4,
            mutation_probability=0.1,
            random_seed=seed,
            suppress_warnings=True,
        )
        search.run()
        return search.best_solution(search.last_generation_fitness)[0]

    work, seeds = {OURS: ours, "PyGAD": theirs}, range(options.seed, options.seed + 7)
    errors = {
        name: np.sqrt(np.median([objective.value(call(seed)) for seed in seeds]) / rows)
        for name, call in work.items()
    }
    seconds = race({name: partial(call, options.seed) for name, call in work.items()})
    yield by_error(f"Genetic start, {individuals} × {generations}, on {rows:,} rows", seconds, 20, errors)


def rls(options):
    import padasip

    rng, rows, size, forgetting = np.random.default_rng(options.seed), round(5000 * options.scale), 13, 0.99
    X = rng.normal(size=(rows, size))
    y = X @ rng.normal(size=size) + 0.1 * rng.normal(size=rows)

    def ours():
        rls_pass(weights := np.zeros(size), PRIOR_VARIANCE * np.eye(size), X, y, forgetting)
        return weights

    def theirs():
        learner = padasip.filters.FilterRLS(size, mu=forgetting, eps=1 / PRIOR_VARIANCE, w="zeros")
        learner.run(y, X)
        return learner.w

    work = {OURS: ours, "padasip": theirs}
    weights = {name: call() for name, call in work.items()}
    title = f"Recursive least squares, {size} weights, an update"
    yield by_agreement(title, race(work, units=rows), 50, weights, 1e-6)
