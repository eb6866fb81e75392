"""`softassay advise`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from softassay.cli import options
from softassay.cli.terminal import outcome, print_json, show, show_table
from softassay.messages import Message, say
from softassay.messages.figures import figure, percent

if TYPE_CHECKING:
    from softassay.advice.results import Advice, Band, Expected


@options.with_reading
def advise(
    sensor: Annotated[Path, Argument(metavar="NAME.sensor", help="A sensor that `fit` wrote.")],
    files: Annotated[list[Path], Argument(metavar="FILE", help="The last row has the present conditions.")],
    move: Annotated[
        list[str] | None,
        Option(metavar="COL=LOW:HIGH", help="An input that may move. Add :STEP for whole steps from LOW."),
    ] = None,
    aim: Annotated[
        list[str] | None, Option(metavar="TARGET=AIM", help="A value, LOW:HIGH, max or min.")
    ] = None,
    cost: Annotated[
        list[str] | None,
        Option(metavar="COL=PRICE", help="Of one unit. The cheapest settings then win over the least move."),
    ] = None,
    horizon: Annotated[
        str | None, Option(metavar="SPAN", help="When to meet the aim. By default, once the move has acted.")
    ] = None,
    json: options.Json = False,
    **reading: Any,
) -> None:
    """Suggest the settings that meet an aim. Nothing is written to the plant."""
    arguments = dict(locals())
    with outcome(json):
        import softassay

        settings: dict[str, Any] = {"move": {}, "aim": {}} | options.settings_from(arguments)
        fitted = softassay.load(sensor)
        advice = softassay.advise(fitted, files, **settings)
        if json:
            print_json(advice)
        else:
            _show_advice(advice, fitted.result.level)


def _show_advice(advice: "Advice", level: float) -> None:
    show(advice.headline, "green" if advice.reached else "yellow")
    show()
    moves: list[list[object]] = [
        [*(say(f"advice.{key}") for key in ("input", "present", "advised", "change")), ""]
    ]
    for each in advice.moves:
        present, change = "-", "-"
        if each.present is not None:
            present, change = (
                f"{each.present:.10g}",
                f"{each.advised - each.present:+.6g}" if each.advised != each.present else "0",
            )
        limit = say(f"advice.held_by_{each.held_by}") if each.held_by else ""
        moves.append([each.name, present, f"{each.advised:.10g}", change, limit])
    show_table(moves, left=(0, 4))
    show()
    header = [
        say(f"advice.{key}", level=percent(level)) for key in ("target", "aim", "unmoved", "expected", "gain")
    ]
    show_table([header, *([name, *_results(each)] for name, each in advice.expected.items())])
    show()
    show(advice.when)
    if advice.cost is not None and advice.unmoved_cost is not None:
        show(say("advice.cost", cost=f"{advice.cost:.8g}", unmoved=f"{advice.unmoved_cost:.8g}"))
    for note in (*advice.declined.values(), *advice.notes):
        show(note)
    show(say("advice.caution"))


def _results(expected: "Expected") -> list[object]:
    """To the digits that the interval's width leaves meaningful."""
    decimals = len(figure(expected.high - expected.low, 2).partition(".")[2])

    def spelled(band: "Band | Expected") -> Message:
        value, low, high = (f"{each:z.{decimals}f}" for each in (band.estimate, band.low, band.high))
        return say("advice.interval", value=value, low=low, high=high)

    gain = spelled(expected.gain) if expected.gain and expected.gain.estimate else "-"
    return [expected.aim or "-", f"{expected.unmoved.estimate:z.{decimals}f}", spelled(expected), gain]
