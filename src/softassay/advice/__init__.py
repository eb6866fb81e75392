"""Set-point advice: the settings that meet an aim, where the training data gives support."""

from softassay.advice.adviser import advise, recommend
from softassay.advice.inputs import levers
from softassay.advice.prospects import what_if
from softassay.advice.request import Request
from softassay.advice.situation import Situation

__all__ = ["Request", "Situation", "advise", "levers", "recommend", "what_if"]
