"""The data of many recipes: each file is parsed once, and let go after its last recipe."""

import hashlib
import json
import pickle
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self

from softassay.api import resolve_recipe
from softassay.errors import InputError
from softassay.history.table import Table
from softassay.messages import quietly
from softassay.recipe.recipe import Recipe, Source
from softassay.recipe.sources import ReadOptions
from softassay.recipe.toml import plain_settings
from softassay.signals.gather import Gathered, expanded, read_each, read_source


@dataclass(frozen=True, eq=False)
class Order:
    """A recipe that is to become the sensor `name`."""

    name: str
    path: Path
    recipe: Recipe
    sources: list[Source]
    """With their stars expanded."""
    places: list[str]
    largest_first: list[tuple[int, str]]
    """Sorted by this, the recipes of one file follow each other, and the long fits come early."""

    @classmethod
    def of(cls, name: str, path: Path, settings: dict[str, Any]) -> Self:
        recipe, _, folder = resolve_recipe(path, settings)
        sources = [each for source in recipe.files for each, _ in expanded(source, None, folder)]
        places = [_place(source, folder) for source in sources]
        sizes = sorted((-Path(each).stat().st_size if Path(each).is_file() else 0, each) for each in places)
        return cls(name, path, recipe, sources, places, sizes)


class Library:
    def __init__(self, orders: Iterable[Order]) -> None:
        self._readers = Counter(place for order in orders for place in order.places)
        self._tables: dict[str, dict[str, Table | InputError]] = {}
        self._digests: dict[str, str] = {}
        self._version = version("softassay")

    def fingerprint(self, order: Order) -> str:
        """Of all that the sensor depends on."""
        data = [(source.path, self._digest(order, source)) for source in order.sources]
        facts = json.dumps([self._version, plain_settings(order.recipe), data])
        return hashlib.sha256(facts.encode()).hexdigest()

    def read(self, order: Order) -> list[Gathered]:
        from softassay.fitting.shortlist import gather_to_fit, oversized_tags  # It loads SciPy.

        task = order.recipe, [(each, None) for each in order.sources], order.path.parent
        # Of a table that is too large to hold, each recipe reads the tags that suit it.
        return gather_to_fit(*task, quietly) if oversized_tags(*task)[0] else read_each(*task, self._read)

    def release(self, order: Order) -> None:
        self._readers.subtract(order.places)
        for place in order.places:
            if not self._readers[place]:
                self._tables.pop(place, None)

    def _digest(self, order: Order, source: Source) -> str:
        place, folder = _place(source, order.path.parent), order.path.parent
        if source.query is not None:
            # Only its answer tells whether a database has changed.
            table = self._read(source, None, order.recipe.read_options(source), folder)
            return hashlib.sha256(pickle.dumps(table)).hexdigest()
        if place not in self._digests and Path(place).is_file():
            # Reading will say what is wrong with a file that cannot be opened.
            with suppress(OSError), Path(place).open("rb") as file:
                self._digests[place] = hashlib.file_digest(file, "sha256").hexdigest()
        return self._digests.get(place, "")

    def _read(self, source: Source, frame: Any, options: ReadOptions, folder: Path) -> Table:
        known = self._tables.setdefault(_place(source, folder), {})
        way = repr((Path(source.path).name, source.query, options))
        if way not in known:
            try:
                known[way] = read_source(source, frame, options, folder)
            except InputError as fault:
                known[way] = fault
        if isinstance(table := known[way], InputError):
            raise table
        return table


def _place(source: Source, folder: Path) -> str:
    """The same for a file, from whichever folder it is named."""
    return source.path if "://" in source.path else str((folder / source.path).resolve())
