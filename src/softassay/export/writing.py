"""The whole job of exporting: reduce the sensor, translate it, measure the difference, and write."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from softassay.errors import InputError
from softassay.export import differences, reducing, trial_rows
from softassay.export.st_block import Block
from softassay.export.st_text import real, stems
from softassay.export.st_vectors import as_taken, vectors
from softassay.files import replacing
from softassay.history.write import write_csv
from softassay.messages import Message, say
from softassay.messages.figures import quantity
from softassay.results import Difference, Export
from softassay.sensor.sensor import Sensor
from softassay.signals import block as events
from softassay.signals.gather import Data
from softassay.signals.layout import Layout

_TOLERANCE = 1e-3
"""Of the target's spread: what rounding to 32 bits may cost."""


def write_export(
    sensor: Sensor, path: str | PathLike[str], to: str = "onnx", data: Data = None, **options: Any
) -> Export:
    """Write the sensor as ONNX (`to="onnx"`), or as Structured Text with test vectors beside it (`"st"`).

    The result tells what was left out, and the difference from the sensor. That is measured on `data` if it
    is given, as for `predict`, with the same `options` for reading.
    """
    if to not in ("onnx", "st"):
        raise InputError("export.unknown_format", to=to)
    if not sensor.targets:
        raise InputError("export.only_grades", name=sensor.recipe.target[0])
    given = None if data is None else trial_rows.given_rows(sensor.layout, data, options)
    return (_write_onnx if to == "onnx" else _write_st)(sensor, Path(path), given)


def vector_paths(path: Path, targets: int) -> list[Path]:
    numbers = [f".{number}" for number in range(1, targets + 1)] if targets > 1 else [""]
    return [path.with_suffix(f"{number}.vectors.csv") for number in numbers]


def _write_onnx(sensor: Sensor, path: Path, given: events.Block | None) -> Export:
    if not (find_spec("onnx") and find_spec("onnxruntime")):
        raise InputError("export.needs_onnx")
    from softassay.export.onnx_file import matrix_columns, onnx_bytes, rows_needed, run_onnx

    fixed = reducing.fixed_part(sensor)
    columns, rows = tuple(matrix_columns(fixed)), rows_needed(fixed)
    names, left_out = [column.name for column in columns], [*reducing.left_out_of_onnx(sensor, rows)]
    notes = [say("export.feed_matrix", inputs=names)]
    notes += [say("export.feed_rows", rows=rows, step=_pace(sensor.layout))] * (rows > 1)
    for name, levels in fixed.layout.levels.items():
        notes.append(
            say("export.feed_categories", name=name, codes=[f"{i} = {own}" for i, own in enumerate(levels)])
        )
    content = onnx_bytes(fixed, notes, left_out)

    # Without data, the lab's part is measured on the validation rows, which are real.
    block = given or replace(trial_rows.simulated_rows(sensor), assays=events.Assays.none())
    believed = trial_rows.cleaned(sensor.layout, block)[0]
    readings = trial_rows.for_columns(columns, sensor.layout, block).values
    for values, column in zip(readings, columns, strict=True):
        if column.hold:
            np.copyto(values, believed.columns[column.name], where=np.isnan(values))
    exported = run_onnx(content, readings.T, believed.fresh & sensor.layout.ordered, rows)
    found, errors = [*differences.on_rows(sensor, block, exported, _basis(given))], []
    if not given:
        for difference, words in differences.in_validation(sensor):
            found = [difference, *(each for each in found if each.target != difference.target)]
            errors.append(words)
    with replacing(path) as scratch:
        scratch.write_bytes(content)
    return _result(sensor, [path], names, rows, notes, left_out, found, errors)


def _write_st(sensor: Sensor, path: Path, given: events.Block | None) -> Export:
    reduced, layout = reducing.block_part(sensor), sensor.layout
    pins, titles = stems(reduced.inputs, "tag"), stems(sensor.targets, "target")
    blocks = [
        Block(reducing.one_target(reduced, index), f"SoftSensor_{titles[name]}", pins)
        for index, name in enumerate(sensor.targets)
    ]
    simulated = trial_rows.simulated_rows(sensor)
    trial, faulty = given or simulated, trial_rows.with_faults(layout, simulated)
    estimates, tables = [], []
    for index, block in enumerate(blocks):
        tables.append(vectors(block, _for_block(block, index, layout, faulty)))
        taken = as_taken(block, _for_block(block, index, layout, trial))[0]
        for values, pin in zip(taken.values, block.pins, strict=True):
            values[:] = values.astype(np.float32) if pin.origin else values
        estimates.append(trial_rows.replayed(block.sensor, taken)[f"{block.target.name}_estimate"].to_numpy())
    found = [*differences.on_rows(sensor, trial, np.column_stack(estimates), _basis(given))]

    left_out, notes = [*reducing.left_out_of_block(sensor)], [[*_block_notes(block)] for block in blocks]
    texts = [
        block.text([*own, *_omissions(left_out), _untried([block])])
        for block, own in zip(blocks, notes, strict=True)
    ]
    paths = [path, *vector_paths(path, len(blocks))]
    with replacing(path) as scratch:
        scratch.write_text("\n".join(texts), encoding="utf-8")
        for table, beside in zip(tables, paths[1:], strict=True):
            write_csv(table, beside)
    rows = 1 + max((last for block in blocks for _, last in block.spans), default=0)
    feeding = [note for own in notes for note in own]
    return _result(
        sensor,
        paths,
        reduced.inputs,
        rows,
        feeding,
        left_out,
        found,
        [say("export.in_doubles"), _untried(blocks)],
    )


def _for_block(block: Block, target: int, layout: Layout, given: events.Block) -> events.Block:
    own = given.assays[given.assays.target == target]
    given = trial_rows.for_columns(block.layout.columns, layout, given)
    return replace(given, assays=replace(own, target=np.zeros_like(own.target)))


def _block_notes(block: Block) -> Iterator[Message]:
    code = "export.feed_block" if block.layout.ordered else "export.feed_block_unordered"
    yield say(code, block=block.name, step=_pace(block.layout), kilobytes=block.kilobytes)
    for pin in (pin for pin in block.pins if pin.origin):
        yield say(
            "export.feed_fine",
            name=pin.column.name,
            resolution=real(float(np.spacing(np.float32(abs(pin.origin))))),
            coarse=f"in_{pin.stem}",
            fine=f"fine_{pin.stem}",
        )


def _untried(blocks: Sequence[Block]) -> Message:
    allowed = [quantity(_TOLERANCE * block.tracker.scale, block.target.unit, 2) for block in blocks]
    return say("export.no_compiler", allowed=allowed)


def _pace(layout: Layout) -> Message:
    return say("export.every", step=layout.spell_lags(1)) if layout.evenly_timed else say("export.as_fitted")


def _basis(given: events.Block | None) -> str:
    return "data" if given else "simulated"


def _omissions(left_out: Sequence[Message]) -> list[Message]:
    return [say("export.leaves_out", part=part) for part in left_out] or [say("export.whole")]


def _result(
    sensor: Sensor,
    paths: Sequence[Path],
    inputs: Sequence[str],
    rows: int,
    notes: Sequence[Message],
    left_out: Sequence[Message],
    found: Sequence[Difference],
    remarks: Sequence[Message],
) -> Export:
    files = tuple(map(str, paths))
    closing = [
        *remarks,
        *(say("export.no_skill", name=each.name) for each in sensor.result.targets if not each.skill),
    ]
    closing += [say("cli.simulated")] * sensor.result.simulated
    closing += [say("export.give_data")] * any(each.basis == "simulated" for each in found)
    lines = (
        say("export.wrote", files=files),
        *notes,
        *_omissions(left_out),
        *(each.text for each in found),
        *closing,
    )
    return Export(
        files, tuple(inputs), sensor.targets, rows, (*notes, *closing), tuple(left_out), tuple(found), lines
    )
