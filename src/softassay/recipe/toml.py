"""Recipes as TOML text."""

import json
import re
import tomllib
from pathlib import Path
from typing import Any

import tomli_w

from softassay.errors import InputError
from softassay.recipe.recipe import Recipe
from softassay.recipe.values import as_sequence

FORMAT = 1
_LARGEST = 1_000_000


def read_settings(path: Path) -> dict[str, Any]:
    """The settings in a recipe file, still to be validated."""
    try:
        if path.stat().st_size > _LARGEST:
            raise InputError("recipe.too_large", path=str(path))
        settings = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError("recipe.unreadable", path=str(path), cause=error.strerror) from error
    except UnicodeDecodeError as error:
        raise InputError("recipe.not_utf8", path=str(path)) from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError("recipe.not_toml", path=str(path), cause=str(error)) from error
    if settings.pop("format", FORMAT) != FORMAT:
        raise InputError("recipe.newer", path=str(path))
    files = settings.get("files")
    for entry in as_sequence(files) if isinstance(files, str | list | dict) else ():
        named = str(entry.get("path") if isinstance(entry, dict) else entry)
        # TOML takes the \t of "new\temp.csv" for a tab.
        if re.search(r"[\x00-\x1f]", named):
            typed = json.dumps(named, ensure_ascii=False)
            raise InputError(
                "recipe.backslash", path=str(path), typed=typed, remedy=re.sub(r"\\+", "/", typed)
            )
    # People who know the flags write lab-delay.
    return {name.replace("-", "_"): value for name, value in settings.items()}


def plain_settings(recipe: Recipe) -> dict[str, Any]:
    """What differs from the defaults, as JSON and TOML can hold it, and without any database password."""
    settings = recipe.model_dump(mode="json", exclude_defaults=True, exclude_none=True)
    for source, given in zip(settings.get("files", ()), recipe.files, strict=True):
        # A file's own option counts even if it is the default, where it overrides the recipe's.
        source |= given.model_dump(
            mode="json", include=given.model_fields_set & settings.keys(), exclude_none=True
        )
        address = re.sub(r"(://[^:/@]*):.*@", r"\1@", source["path"])
        source["path"] = re.sub(r"(?<=[?&])\w*password=[^&]*&?", "", address).rstrip("?&")
    if all(len(source) == 1 for source in settings.get("files", [{}])):
        settings["files"] = [source["path"] for source in settings["files"]]
    if settings.get("hit", {}).keys() == {"*"}:
        settings["hit"] = settings["hit"]["*"]
    return dict(sorted(settings.items(), key=lambda entry: entry[0] not in ("files", "target")))


def recipe_text(recipe: Recipe) -> str:
    text = tomli_w.dumps(plain_settings(recipe))
    # tomli-w gives every list item a line of its own.
    return re.sub(r"\[\n((?:    [^\n\[{]{1,40},\n){1,4})\]", lambda found: _one_line(found[1]), text)


def _one_line(items: str) -> str:
    return "[" + " ".join(line.strip() for line in items.splitlines()).removesuffix(",") + "]"
