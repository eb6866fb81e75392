"""The look that all charts share, and the way that users' text gets into them."""

import re
from itertools import accumulate
from typing import Any
from unicodedata import east_asian_width

from softassay.messages import say

Part = dict[str, Any]
"""A trace, an axis or any other piece of a Plotly figure."""
Chart = dict[str, Any]
"""`data` and `layout`, ready for JSON: no arrays of NumPy, no NaN."""

# Blue, orange and greys stay apart for colour-blind readers, and by lightness on a black-and-white print.
SENSOR = "#1f66b3"
SENSOR_TINT = "rgba(31,102,179,0.16)"
LAB = "#1c2733"
BASELINE = "#d9822b"
TOLERANCE_TINTS = ("rgba(34,134,90,0.13)", "rgba(34,134,90,0.2)", "rgba(34,134,90,0.3)")
MUTED = "#5a6776"
RULE = "#b8c1cc"
GRID = "#edf0f4"
FONT = '"Segoe UI", "Helvetica Neue", Arial, "Microsoft YaHei", "PingFang SC", "Noto Sans CJK SC", sans-serif'

_CONFIG = {
    "displaylogo": False,
    "showTips": False,
    "typesetMath": False,
    # Named one by one, because Plotly's own set has a button that uploads the data to its cloud.
    "modeBarButtons": [["zoom2d", "pan2d", "resetScale2d", "toImage"]],
    "toImageButtonOptions": {"scale": 2, "filename": "chart"},
}

_BUTTONS = {"Zoom": "zoom", "Pan": "pan", "Reset axes": "reset_axes", "Download plot as a PNG": "download"}
_DAY_MS = 86_400_000


def worded_config() -> dict[str, Any]:
    """Plotly's settings, with the buttons named in the present language."""
    names = {english: str(say(f"report.button_{key}")) for english, key in _BUTTONS.items()}
    return _CONFIG | {"locale": "own", "locales": {"own": {"dictionary": names}}}


def literal(text: str, width: int = 60) -> str:
    """Text that Plotly shows as it is, cut to about `width` Latin letters.

    Plotly would read <b> as a tag, %{x} as a placeholder and $x$ as a formula.
    """
    ends = accumulate(2 if east_asian_width(letter) in "WF" else 1 for letter in text)
    fitting = sum(end <= width for end in ends)
    shown = text if fitting == len(text) else text[: fitting - 1] + "…"
    return re.sub(r"[&<>%$]", lambda found: f"&#{ord(found[0])};", shown)


def axis(title: str = "", width: int = 40, **settings: Any) -> Part:
    return {
        "title": {"text": literal(title, width), "standoff": 8, "font": {"size": 12}}
        if title
        else {"text": ""},
        "ticks": "outside",
        "ticklen": 4,
        "tickcolor": RULE,
        "automargin": True,
        "gridcolor": GRID,
        "linecolor": RULE,
        "showline": True,
        "zeroline": False,
        "zerolinecolor": RULE,
        "exponentformat": "e",
        "minexponent": 7,
        "hoverformat": ".10~g",
        **settings,
    }


def time_axis(title: str = "") -> Part:
    """Dates in digits, year first, which reads the same in every language."""
    stops = [
        {"dtickrange": [None, 59_999], "value": "%H:%M:%S\n%Y-%m-%d"},
        {"dtickrange": [60_000, _DAY_MS - 1], "value": "%H:%M\n%Y-%m-%d"},
        {"dtickrange": [_DAY_MS, 27 * _DAY_MS], "value": "%Y-%m-%d"},
        {"dtickrange": [27 * _DAY_MS, None], "value": "%Y-%m"},
    ]
    return axis(title, type="date", tickformatstops=stops, hoverformat="%Y-%m-%d %H:%M:%S")


def hover(*lines: tuple[str, str], width: int = 60) -> str:
    """A hover template from pairs of a label and a Plotly field, such as "y"."""
    shown = (f"{literal(label, width)}: %{{{field}}}" for label, field in lines)
    return "<br>".join(shown) + "<extra></extra>"


def chart(data: list[Part], x: Part, y: Part, legend: bool = False, **settings: Any) -> Chart:
    layout = {
        "xaxis": x,
        "yaxis": y,
        "font": {"family": FONT, "size": 12, "color": MUTED},
        "margin": {"l": 44, "r": 14, "t": 30 if legend else 10, "b": 26},
        "paper_bgcolor": "#fff",
        "plot_bgcolor": "#fff",
        "showlegend": legend,
        "legend": {"orientation": "h", "x": 0, "y": 1.01, "yanchor": "bottom"},
        "hovermode": "closest",
        "hoverlabel": {"bgcolor": "#fff", "bordercolor": RULE, "font": {"family": FONT, "color": LAB}},
    }
    return {"data": data, "layout": layout | settings}
