"""Which recipes are meant, and what their sensors are called."""

import glob
from collections import Counter
from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from softassay.errors import InputError
from softassay.history.names import distinct

OVERVIEW = "overview"
Recipes = str | PathLike[str] | Sequence[str | PathLike[str]]


def named_recipes(recipes: Recipes) -> dict[str, Path]:
    """A sensor is called after its recipe, and after its folder too if another recipe has the same name."""
    given = [recipes] if isinstance(recipes, str | PathLike) else recipes
    # A link is not followed, since its files are those beside it.
    paths = {path.parent.resolve() / path.name: path for each in given for path in _matches(Path(each))}
    if not paths:
        raise InputError("recipe.no_files")
    # Windows takes names that differ in case alone for one file.
    bearers = Counter([OVERVIEW, *(path.stem.casefold() for path in paths.values())])
    names = [
        path.stem if bearers[path.stem.casefold()] == 1 else f"{whole.parent.name}-{path.stem}"
        for whole, path in paths.items()
    ]
    numbered = distinct(name.casefold() for name in names)
    names = [name + unique[len(name.casefold()) :] for name, unique in zip(names, numbered, strict=True)]
    return dict(zip(names, paths.values(), strict=True))


def _matches(path: Path) -> list[Path]:
    """Windows has no shell to expand a star."""
    if path.suffix.casefold() != ".toml":
        raise InputError("batch.not_a_recipe", path=str(path))
    if "*" not in str(path) or path.exists():
        return [path]
    pattern = "*".join(map(glob.escape, str(path).split("*")))
    if not (found := glob.glob(pattern, recursive=True)):  # noqa: PTH207 (Path.glob takes no absolute pattern)
        raise InputError("batch.no_recipes", pattern=str(path))
    return sorted(map(Path, found))
