"""The command line. Each command loads what it needs when it runs, so that `--help` is instant."""

import gc
import io
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from softassay.cli import advise, demo, export, fit, forecast, inspect, predict, serve, ui
from softassay.cli.language import Lang, chosen_language, translate_help, with_language
from softassay.cli.terminal import BAD_INPUT, print_json
from softassay.messages import say, speaking_everywhere


class _Commands(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        self._language = chosen_language(args)
        if self._language == "zh":
            translate_help(self)
        return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        with speaking_everywhere(self._language):
            return self._invoke(ctx)

    def _invoke(self, ctx: Any) -> Any:
        """An option that cannot be parsed stops a command before it starts, but a script still wants JSON."""
        as_json = "--json" in ctx.args
        try:
            return super().invoke(ctx)
        except Exception as error:
            # Typer does not export the class of its usage errors.
            if as_json and getattr(error, "exit_code", 0) == BAD_INPUT and hasattr(error, "format_message"):
                cause = error.format_message().rstrip(".") + "."
                print_json({"error": say("cli.bad_usage", cause=cause, command=ctx.invoked_subcommand or "")})
            raise


app = typer.Typer(
    cls=_Commands,
    help="Estimate the lab value now, from what the plant already measures. Start with: softassay demo",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for module in (demo, inspect, fit, predict, forecast, advise, export, serve, ui):
    app.command()(with_language(getattr(module, module.__name__.rpartition(".")[2])))


def _show_version(asked: bool) -> None:
    if asked:
        import softassay

        print(softassay.__version__)
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
    lang: Lang = None,
) -> None:
    pass


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        # A Windows pipe has the local code page, which may lack a character of some column's name.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    # The libraries' objects last to the end, so searching them for garbage only slows a short command.
    gc.set_threshold(200_000)
    try:
        app(prog_name="softassay")
    finally:
        gc.freeze()
