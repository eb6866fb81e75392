"""`softassay export`."""

from pathlib import Path
from typing import Annotated, Any
from unicodedata import normalize

from typer import Argument, Option

from softassay.cli import options
from softassay.cli.terminal import outcome, plain, print_json, show
from softassay.errors import InputError

_FORMATS = ("onnx", "st")


@options.with_reading
def export(
    sensor: Annotated[Path, Argument(metavar="NAME.sensor", help="A sensor that `fit` wrote.")],
    files: Annotated[
        list[Path] | None,
        Argument(metavar="[FILE]...", help="Data on which to measure the difference from the sensor."),
    ] = None,
    to: Annotated[
        str | None,
        Option(metavar="onnx|st", help="ONNX, or Structured Text for a PLC. By default as the output ends."),
    ] = None,
    output: Annotated[Path | None, Option("--output", "-o", metavar="FILE", help="Where to write.")] = None,
    json: options.Json = False,
    **reading: Any,
) -> None:
    """Write a sensor for a system that runs no Python."""
    arguments = {name: value for name, value in locals().items() if name != "to"}
    with outcome(json):
        ending = output.suffix[1:].casefold() if output else ""
        kind = normalize("NFKC", to or ending).strip().casefold()
        if kind not in _FORMATS:
            raise InputError("export.unknown_format" if to else "export.format_needed", to=to)
        path, read = output or Path(f"{sensor.stem}.{kind}"), [sensor, *(files or ())]
        if ending in _FORMATS and ending != kind:
            raise InputError("cli.wrong_suffix", path=str(path), suffix=f".{kind}")
        options.check_output(path, f".{kind}", read)

        from softassay.export.writing import vector_paths, write_export
        from softassay.sensor.sensor import Sensor

        loaded = Sensor.load(sensor)
        for beside in vector_paths(path, len(loaded.targets)) if kind == "st" else ():
            options.check_output(beside, ".csv", read)
        result = write_export(loaded, path, kind, files or None, **options.settings_from(arguments))
        if json:
            print_json({"output": str(path), **{k: v for k, v in plain(result).items() if k != "lines"}})
            return
        for line in result.lines:
            show(line)
