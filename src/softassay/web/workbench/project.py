"""A project: the files that were dropped in, and the recipe so far."""

import filecmp
import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

from pydantic import BaseModel

from softassay.errors import InputError
from softassay.messages import say
from softassay.plants import PLANTS, write_plant
from softassay.recipe.recipe import Recipe, validated
from softassay.recipe.toml import read_settings
from softassay.web.workbench.folders import (
    editing,
    empty_folder,
    new_folder,
    numbers_in,
    read_record,
    write_record,
)

_RECORD = "project.json"
_NO_TARGET = "?"
_DEVICES = r"(?i)^(con|prn|aux|nul|com\d|lpt\d)\s*(\.|$)"


class Draft(BaseModel):
    name: str = ""
    settings: dict[str, Any] = {}
    """A recipe's, perhaps still without a target."""

    @property
    def revision(self) -> str:
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:16]


def file_name(given: str) -> str:
    """A name that every system takes for a plain file in the folder, and no reader for a pattern."""
    name = re.sub(r'[\x00-\x1f\ud800-\udfff<>:"/\\|?*]', "_", given).strip(" .") or "_"
    stem = re.sub(r"\.\w{1,11}$", "", name)
    short = stem.encode()[:180].decode(errors="ignore") + name.removeprefix(stem)
    return re.sub(_DEVICES, r"\1_\2", short).rstrip(" .")


def as_settings(recipe: Recipe) -> dict[str, Any]:
    settings = recipe.model_dump(mode="json", exclude_defaults=True, exclude_none=True)
    if recipe.target == (_NO_TARGET,):
        del settings["target"]
    return settings


@dataclass(frozen=True)
class Project:
    folder: Path

    @classmethod
    def all_in(cls, home: Path) -> list[Self]:
        return [cls(home / str(number)) for number in numbers_in(home, _RECORD)]

    @classmethod
    def new(cls, home: Path) -> Self:
        project = cls(new_folder(home, _RECORD))
        project.data.mkdir()
        project.runs.mkdir()
        write_record(Draft(), project.folder / _RECORD)
        return project

    @property
    def number(self) -> int:
        return int(self.folder.name)

    @property
    def data(self) -> Path:
        return self.folder / "data"

    @property
    def runs(self) -> Path:
        return self.folder / "runs"

    def draft(self) -> Draft:
        draft, uploads = read_record(Draft, self.folder / _RECORD), self.uploads()
        if "files" in draft.settings:  # One may have been deleted from the folder by hand.
            draft.settings["files"] = [each for each in draft.settings["files"] if each["path"] in uploads]
        return draft

    def title(self) -> str:
        return self.draft().name or str(say("workbench.project_number", number=self.number))

    def uploads(self) -> list[str]:
        return sorted(path.name for path in self.data.glob("[!.]*"))

    def recipe(self) -> Recipe:
        return _drafted(self.draft().settings)

    def rename(self, name: str) -> None:
        with editing:
            write_record(Draft(name=name.strip(), settings=self.draft().settings), self.folder / _RECORD)

    def change(self, changes: Mapping[str, Any]) -> None:
        """None takes a setting out."""
        with editing:
            settings = {**self.draft().settings, **changes}
            self._keep(_drafted({name: value for name, value in settings.items() if value is not None}))

    def adopt(self, recipe_file: Path) -> None:
        """One that lists no files is for those that are here."""
        if not (settings := read_settings(recipe_file)):
            raise InputError("workbench.empty_recipe")
        with editing:
            self._keep(_drafted({"files": self.recipe().files, **settings}))

    def set_entries(self, name: str, entries: list[dict[str, Any]]) -> None:
        """How a file is read: once, once for each of several sheets, or not at all."""
        with editing:
            files = self.draft().settings.get("files", [])
            place = next((place for place, each in enumerate(files) if each["path"] == name), len(files))
            others = [each for each in files if each["path"] != name]
            own = [{**entry, "path": name} for entry in entries]
            self.change({"files": others[:place] + own + others[place:]})

    def take(self, received: Path, name: str) -> None:
        """Files are never overwritten: exports from different days often have one name."""
        wanted = Path(file_name(name))
        with editing:
            names = (f"{wanted.stem} ({copy}){wanted.suffix}" for copy in count(2))
            taken = {each.casefold(): self.data / each for each in self.uploads()}
            name = wanted.name
            while (other := taken.get(name.casefold())) and not filecmp.cmp(other, received, shallow=False):
                name = next(names)
            path = other or received.replace(self.data / name)
            if all(source.path != path.name for source in self.recipe().files):
                self.set_entries(path.name, [{}])

    def remove(self, name: str, is_needed: bool) -> None:
        """A file that a run needs only leaves the recipe."""
        with editing:
            if name in self.uploads() and not is_needed:
                (self.data / name).unlink()
            self.set_entries(name, [])
            if not self.recipe().files:
                self.change({"simulated": None})

    def delete(self) -> None:
        empty_folder(self.folder, _RECORD)

    def fill_with(self, plant: str) -> None:
        with TemporaryDirectory(dir=self.folder) as scratch:
            recipe = write_plant(plant, Path(scratch), plain=plant == next(iter(PLANTS)))
            for name in read_settings(recipe)["files"]:
                self.take(Path(scratch, name), name)
            self.adopt(recipe)
        self.rename(str(say(f"workbench.plant_{plant}")))

    def confined(self, recipe: Recipe) -> Recipe:
        """A page may name the files that it brought, and nothing else on this computer or its network."""
        uploads = self.uploads()
        for source in recipe.files:
            if source.query is not None:
                raise InputError("workbench.no_queries")
            if source.path not in uploads:
                raise InputError("workbench.not_uploaded", path=source.path[:200])
        return recipe

    def _keep(self, recipe: Recipe) -> None:
        draft = Draft(name=self.draft().name, settings=as_settings(self.confined(recipe)))
        write_record(draft, self.folder / _RECORD)


def _drafted(settings: Mapping[str, Any]) -> Recipe:
    if not (settings.get("target") or settings.get("spec")):
        settings = {**settings, "target": _NO_TARGET}
    return validated(Recipe, settings, str(say("workbench.the_recipe")))
