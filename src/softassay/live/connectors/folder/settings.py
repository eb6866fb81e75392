"""The table `[[folder]]` of the site file."""

from collections.abc import Collection
from datetime import timedelta
from fnmatch import fnmatchcase
from typing import Any, Self

from softassay.history.clock import check_zone
from softassay.live.connectors.settings import one_of
from softassay.live.site import FilePath, Period
from softassay.recipe.sources import ReadOptions
from softassay.recipe.values import Names

_NO_SHEETS = (
    "~*",
    ".*",
    "*~",
    "*.tmp",
    "*.part",
    "*.crdownload",
    "*.bak",
    "*.lnk",
    "thumbs.db",
    "desktop.ini",
)


class FolderSettings(ReadOptions):
    """Options for reading override those of each sensor's fit."""

    path: FilePath
    name: str = ""
    files: Names = ("*",)
    sensors: Names = ()
    """Those that its sheets are for. By default all."""
    settle: Period = timedelta(seconds=2)
    """How long a file must stay as it is before it is read."""

    @property
    def title(self) -> str:
        return self.name.strip() or self.path

    @property
    def options(self) -> dict[str, Any]:
        return self.model_dump(include=self.model_fields_set & ReadOptions.model_fields.keys())

    def for_sensors(self, known: Collection[str]) -> Self:
        check_zone(self.timezone)
        return self.model_copy(
            update={"sensors": tuple(one_of(known, each, "sensors", self.title) for each in self.sensors)}
        )

    def is_sheet(self, name: str) -> bool:
        def matches(patterns: Collection[str]) -> bool:
            return any(fnmatchcase(name.lower(), each.lower().replace("[", "[[]")) for each in patterns)

        return matches(self.files) and not matches(_NO_SHEETS)
