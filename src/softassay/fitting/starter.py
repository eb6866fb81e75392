"""A commented recipe to start from, and the delays that a fit found as a recipe would state them."""

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import timedelta
from pathlib import Path
from typing import Any

import polars as pl

from softassay.history.table import Table
from softassay.messages import say
from softassay.recipe.recipe import Recipe
from softassay.recipe.spans import spell_span
from softassay.recipe.toml import plain_settings
from softassay.sensor.sensor import Sensor
from softassay.signals.kinds import shared_columns

_NOT_FOUND = ("verdict.delay_stated", "verdict.no_delay_shown", "verdict.delay_unclear")
_MOST_LISTED = 300


def found_timing(sensor: Sensor) -> dict[str, dict[str, int | str]]:
    """The settings `delay` and `window` of the inputs whose delay the data pins down, if any is late."""
    layout = sensor.layout
    step = timedelta(microseconds=layout.timebase.step) if layout.evenly_timed else 1
    # The F-test's lags each have their own weight, which no window can state.
    targets = [target for target in sensor.result.targets if target.skill and not target.lag_tests]
    influences = (each for target in targets for each in target.influences)
    lags = {
        each.name: each.lags
        for each in sorted(influences, key=lambda each: each.share)
        if each.lags and each.timing and each.timing.code not in _NOT_FOUND
    }
    if not any(own[-1] for own in lags.values()):
        return {}
    return {
        "delay": {name: spell_span(own[0] * step) for name, own in reversed(lags.items())},
        "window": {name: spell_span(len(own) * step) for name, own in reversed(lags.items())},
    }


def setting_line(name: str, value: Any) -> str:
    return f"{name} = {_inline(value)}"


def starter_recipe(recipe: Recipe, tables: Sequence[Table], folder: Path, sensor: Sensor | None) -> str:
    """To be saved in `folder`. Without a `sensor`, the target is left to be named."""
    settings = plain_settings(recipe)
    settings["files"] = [_seen_from(folder, entry) for entry in settings.get("files", ())]
    settings["target"] = list(sensor.targets) if sensor else ""
    if len(tables) > 1 and not all(table.times for table in tables):
        settings = _for_heats(tables) | settings
    numbers = [series.name for table in tables for series in table.frame if series.dtype == pl.Float64]
    tag = next((name for name in numbers if name not in (settings.get("key"), *settings["target"])), "TAG")
    timed = any(table.times for table in tables)
    examples = {
        "lab_delay": "4h" if timed else 1,
        "ignore": [tag],
        "delay": {tag: "2h" if timed else 3},
        "window": {tag: "30min" if timed else 2},
        "limits": {tag: "0:100"},
        "downtime": f"`{tag}` < 0.5",
        "hit": [0.5],
    } | (found_timing(sensor) if sensor else {})
    lines = [_comment(say("starter.title")), ""]
    for name in dict.fromkeys(["files", "target", *settings, *examples]):
        line = setting_line(name, settings.get(name, examples.get(name)))
        topic = name if name in ("files", "target", "key", "estimate_at", *examples) else "option"
        topic = "found_delay" if name == "delay" and sensor and found_timing(sensor) else topic
        lines += [_comment(say(f"starter.{topic}")), line if name in settings else f"# {line}", ""]
    return "\n".join([*lines, *_column_lists(tables), ""])


def _for_heats(tables: Sequence[Table]) -> dict[str, str]:
    shared = shared_columns(tables)
    logs = [table for table in tables if table.times and table.frame.width > 1]
    if not (shared and logs):
        return {"key": shared[0]} if shared else {}
    # Of the logs, that of the measurements is usually the narrowest.
    names = min(logs, key=lambda table: table.frame.width).frame.drop(shared[0]).columns
    return {"key": shared[0], "estimate_at": f"last({names[-1]})"}


def _column_lists(tables: Sequence[Table]) -> Iterator[str]:
    for table in tables:
        yield _comment(say("starter.columns", place=table.source))
        for series in table.frame.get_columns()[:_MOST_LISTED]:
            numeric = series.dtype == pl.Float64
            span = say("starter.range", low=series.min(), high=series.max()) if numeric else ""
            yield _comment(f"  {_inline(series.name)}  {span}".rstrip())


def _seen_from(folder: Path, entry: Any) -> Any:
    if isinstance(entry, Mapping):
        return {**entry, "path": _seen_from(folder, entry["path"])}
    if "://" in entry:
        return entry
    path = Path(entry)
    try:
        return Path(os.path.relpath(path.parent.resolve() / path.name, folder.resolve())).as_posix()
    except ValueError:  # It is on another drive.
        return path.resolve().as_posix()


def _inline(value: Any) -> str:
    """JSON's strings and numbers are also TOML's."""
    if isinstance(value, Mapping):
        return "{ " + ", ".join(setting_line(_inline(name), each) for name, each in value.items()) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(map(_inline, value)) + "]"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _comment(text: object) -> str:
    """A line break in a name would end the comment."""
    return "# " + re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]", " ", str(text))
