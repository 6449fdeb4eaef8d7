"""Evolve one network that tells one class from the rest."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from farm.errors import FarmError, check_choice, check_count
from farm.models.evolved.operators import breed, plant
from farm.models.evolved.trees import BLOCK, SPAN, as_blocks, squared_errors, squared_weights
from farm.threads import even_slices, in_threads

OPERATORS = ("non-destructive", "plain")
REACH = 3  # a member meets rivals this near on a ring, so that no early winner takes over
LENIENT = 0.7  # over this share of the run the costs grow from 0: hidden neurons pay only late
SAMPLE_ROWS = 8 * BLOCK  # of a longer table, fitness is taken on this many
STAGE = 10  # generations with one sample and one set of costs
NODE_COST, WEIGHT_COST = 0.1, 2.0  # of a node and a squared weight, in squared errors of a row
TASK_ROWS = 200_000  # rows times trees for a thread at a time
MAX_NODES, MAX_POPULATION_NODES = 500, 10_000_000


@dataclass(frozen=True)
class Evolution:
    operators: str
    population_size: int
    n_generations: int
    max_nodes: int
    n_jobs: int | None

    def __post_init__(self) -> None:
        check_choice("operators", self.operators, OPERATORS)
        check_count("population_size", self.population_size, least=2)
        check_count("n_generations", self.n_generations)
        check_count("max_nodes", self.max_nodes, least=2)
        nodes = self.max_nodes * self.population_size
        if self.max_nodes > MAX_NODES or nodes > MAX_POPULATION_NODES:
            raise FarmError(
                f"The limit is {MAX_NODES} for max_nodes, and {MAX_POPULATION_NODES:,} for "
                "max_nodes times population_size."
            )

    def run(
        self,
        rows: np.ndarray,
        in_class: np.ndarray,
        random: np.random.Generator,
        on_generation: Callable[[int], None],
    ) -> tuple[np.ndarray, np.ndarray]:
        """The fittest tree of the run, and the population's least cost in each generation."""
        trees = np.zeros((self.population_size, self.max_nodes, 4))
        plant(trees, rows.shape[1], random)
        best, history = trees[:1].copy(), np.empty(self.n_generations)
        members = np.arange(len(trees))
        for generation in range(self.n_generations):
            if generation % STAGE == 0:
                strictness = min(1.0, generation / (LENIENT * self.n_generations)) ** 3
                cost_of = self._cost(rows, in_class, strictness, random)
                costs, best_cost = cost_of(trees), cost_of(best)[0]
            rivals = (members + random.integers(-REACH, REACH + 1, len(trees))) % len(trees)
            winners = np.where(costs[rivals] < costs, rivals, members)
            parents, parent_costs = trees[winners], costs[winners]
            trees = breed(parents, rows.shape[1], random)
            costs = cost_of(trees)
            if self.operators == "non-destructive":
                worse = costs > parent_costs
                trees[worse], costs[worse] = parents[worse], parent_costs[worse]
            history[generation] = costs.min()
            if costs.min() < best_cost:
                best, best_cost = trees[[costs.argmin()]], costs.min()
            on_generation(generation + 1)
        return best[0, : int(best[0, 0, SPAN])], history

    def _cost(
        self, rows: np.ndarray, in_class: np.ndarray, strictness: float, random: np.random.Generator
    ) -> Callable[[np.ndarray], np.ndarray]:
        """The cost of some trees: their Brier score, and a little for each node and weight."""
        if len(rows) > SAMPLE_ROWS:
            sample = random.choice(len(rows), SAMPLE_ROWS, replace=False)
            rows, in_class = rows[sample], in_class[sample]
        blocks = as_blocks(rows).astype(np.float32)
        wanted = np.where(in_class, 1, -1).astype(np.float32)

        def cost_of(trees: np.ndarray) -> np.ndarray:
            tasks = [trees[part] for part in even_slices(len(trees), TASK_ROWS // len(rows))]
            errors = in_threads(lambda t: squared_errors(t, blocks, wanted), tasks, self.n_jobs)
            penalties = NODE_COST * trees[:, 0, SPAN] + WEIGHT_COST * squared_weights(trees)
            return np.concatenate(list(errors)) + strictness * penalties / len(rows)

        return cost_of
