"""A real-coded genetic algorithm that looks for a good place to start training."""

import numpy as np

from softassay.arrays import Floats
from softassay.models.trainers.loop import Objective


def evolve(
    objective: Objective,
    population: Floats,
    bound: float,
    generations: int,
    crossover: float,
    mutation: float,
    rng: np.random.Generator,
) -> tuple[Floats, list[float]]:
    """The fittest individual, and the least mean squared error at the start and in each generation.

    Fitness is 1 / squared error, selection is by roulette, and genes stay within ±`bound`.
    """
    errors = objective.values(population)
    curve = [float(errors.min()) / objective.count]
    for generation in range(generations):
        elite, elite_error = population[errors.argmin()], errors.min()
        wheel = np.cumsum(1 / (errors + 1e-30))
        population = population[wheel.searchsorted(wheel[-1] * rng.random(len(wheel)))]
        _cross(population, crossover, rng)
        _mutate(population, mutation, bound, 1 - generation / generations, rng)
        errors = objective.values(population)
        worst = errors.argmax()
        population[worst], errors[worst] = elite, elite_error
        curve.append(float(errors.min()) / objective.count)
    return population[errors.argmin()], curve


def _cross(population: Floats, chance: float, rng: np.random.Generator) -> None:
    """Arithmetic crossover: the two of a pair move towards each other by the same share."""
    pairs = len(population) // 2
    mothers, fathers = population[:pairs], population[pairs : 2 * pairs]
    shift = rng.random((pairs, 1)) * (rng.random((pairs, 1)) < chance) * (fathers - mothers)
    mothers += shift
    fathers -= shift


def _mutate(population: Floats, chance: float, bound: float, left: float, rng: np.random.Generator) -> None:
    """A gene moves towards either bound, by less as the share of generations `left` runs out."""
    mutated = np.flatnonzero(rng.random(population.size) < chance)
    genes, pull = population.take(mutated), rng.uniform(-1, 1, len(mutated))
    population.put(mutated, genes + (np.copysign(bound, pull) - genes) * np.abs(pull) * left**2)
