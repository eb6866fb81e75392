"""The site file: which sensors run, on which tags, and where the store is."""

import re
from collections import Counter
from datetime import timedelta
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, ByteSize, Field, model_validator

from softassay.errors import InputError
from softassay.history.clock import check_zone
from softassay.messages import say
from softassay.recipe.bias import BiasRules
from softassay.recipe.recipe import validated
from softassay.recipe.sources import Settings
from softassay.recipe.spans import Duration
from softassay.recipe.toml import read_settings
from softassay.recipe.values import Limits, as_sequence

CONNECTORS = ("opcua", "mqtt", "folder")
_OF_RECIPES = ("unreadable", "not_utf8", "not_toml", "too_large", "unknown_setting")
"""Faults whose usual wording would call the site file a recipe."""


def _plain_path(text: str) -> str:
    # TOML takes the \t of "new\temp.sensor" for a tab.
    if re.search(r"[\x00-\x1f]", text):
        raise ValueError(say("service.forward_slashes"))
    return text.strip().replace("\\", "/")


def _not_zero(span: timedelta) -> timedelta:
    if span < timedelta(seconds=0.1):
        raise ValueError(say("service.too_short"))
    return span


FilePath = Annotated[str, Field(min_length=1), AfterValidator(_plain_path)]
"""Relative to the site file."""
Period = Annotated[Duration, AfterValidator(_not_zero)]
Tables = Annotated[tuple[dict[str, Any], ...], BeforeValidator(as_sequence)]


class SensorEntry(Settings):
    file: FilePath
    name: str = ""
    """By default the file's, without its ending."""
    tags: dict[str, str] = Field(default_factory=dict)
    """The tag of each input or target that is not called by its own name."""
    prefix: str = ""
    """Put before the names of all the others."""
    every: Period | None = None
    """The time between rows. By default it is what it was in the fit."""
    trigger: str | None = None
    """Instead, form a row whenever this tag changes."""
    stale_after: Period | None = None
    hold: Period | None = None
    """How long a reading stands that came on its own and not from a subscription."""
    spec: dict[str, Limits] = Field(default_factory=dict)
    """Limits of good product to show, besides those of the recipe."""
    bias: BiasRules | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.every and self.trigger:
            raise InputError("service.every_or_trigger", name=self.title)
        if not re.fullmatch(r"(?!\.+$)[^/\\\x00-\x1f]{1,100}", self.title):
            raise InputError("service.bad_name", name=self.title)
        return self

    @property
    def title(self) -> str:
        return self.name.strip() or PurePosixPath(self.file).stem


class StoreEntry(Settings):
    path: FilePath = "site.db"
    """By default the site file's, ending in .db."""
    keep: Period = timedelta(days=365)
    limit: Annotated[ByteSize, Field(ge=1_000_000)] = ByteSize(10 * 10**9)


class Site(Settings):
    sensors: Annotated[tuple[SensorEntry, ...], Field(min_length=1)]
    timezone: str | None = None
    ahead: Period = timedelta(minutes=5)
    """A time further in the future than this is refused."""
    store: StoreEntry = StoreEntry()
    opcua: Tables = ()
    mqtt: Tables = ()
    folder: Tables = ()
    """Each connector checks its own tables."""


def read_site(path: Path) -> Site:
    try:
        return _read(path)
    except InputError as fault:
        area, key = fault.message.code.split(".")
        if area == "recipe" and key in _OF_RECIPES:
            raise InputError(f"service.site_{key}", **fault.message.params) from fault
        raise


def _read(path: Path) -> Site:
    settings, place = read_settings(path), path.name
    # Each table is checked alone, so that a misspelt key is matched against that table's own.
    if isinstance(listed := as_sequence(settings.get("sensors")), list):
        tables = [each if isinstance(each, dict) else {"file": each} for each in listed]
        settings["sensors"] = [_sensor(table, f"{place} [[sensors]]") for table in tables]
    if isinstance(store := settings.get("store", {}), dict | str):
        store = {"path": store} if isinstance(store, str) else store
        settings["store"] = _table(StoreEntry, {"path": f"{path.stem}.db", **store}, f"{place} [store]")
    site = validated(Site, settings, place)
    check_zone(site.timezone)
    name, count = Counter(entry.title for entry in site.sensors).most_common(1)[0]
    if count > 1:
        raise InputError("service.same_name", name=name, place=place)
    return site


def _sensor(table: dict[str, Any], place: str) -> Settings:
    if isinstance(bias := table.get("bias"), dict):
        table = {**table, "bias": _table(BiasRules, bias, f"{place} bias")}
    return _table(SensorEntry, table, place)


def _table(kind: type[Settings], table: dict[str, Any], place: str) -> Settings:
    return validated(kind, {key.replace("-", "_"): value for key, value in table.items()}, place)
