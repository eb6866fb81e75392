"""The recipe. Flags, TOML files and Python keywords all fill this one object."""

import difflib
from collections.abc import Mapping
from pathlib import PurePath
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import BeforeValidator, Field, ValidationError, field_validator, model_validator

from softassay.errors import InputError
from softassay.messages import Message, say
from softassay.messages.remedies import remedy_for
from softassay.recipe.burn_through import BurnThrough
from softassay.recipe.heats import KnownAt, MomentPhrase, SummaryPhrase
from softassay.recipe.network import NetworkSettings
from softassay.recipe.sources import ReadOptions, Settings
from softassay.recipe.spans import Duration, Span
from softassay.recipe.values import End, Limits, Moment, MomentOrRow, Names, Positive, Share, as_sequence

ModelName = Literal["auto", "linear", "pls", "trees", "bp", "adaptive-bp", "lm", "ga-bp", "rbf", "wavelet"]
Effort = Literal["quick", "normal", "thorough"]
MOST_SPECS = 4
SomeSettings = TypeVar("SomeSettings", bound=Settings)


class Source(ReadOptions):
    """One file or query. Reading options that it does not set come from the recipe."""

    path: str
    """A file, or with `query` an SQLite file or a postgresql:// address."""
    query: str | None = None
    role: Literal["lab", "readings"] | None = None
    """Whether the other columns beside a target are lab results. By default the sampling rates tell."""
    period: Duration | None = None
    """Each value is a mean, total or composite over this long. Daily values are taken to be."""
    stamped: Literal["start", "end"] = "start"
    """Which end of its period a value's time stamp marks."""
    known_after: Duration | None = None
    """How long after it is measured, or its period ends, a reading is available."""
    blank_is_zero: bool = False
    """In a log of heats, a blank cell or an absent heat means that nothing was added or done."""
    known_at: KnownAt | None = None
    """When in a heat the totals of a log without times are known. By default only once it is over."""

    @classmethod
    def checked(cls, settings: Mapping[str, Any]) -> Self:
        return validated(cls, settings, say("remedy.files"))

    @model_validator(mode="before")
    @classmethod
    def _from_path(cls, given: Any) -> Any:
        given = {"path": given} if isinstance(given, str | PurePath) else given
        if isinstance(given, Mapping) and isinstance(given.get("path"), PurePath):
            return {**given, "path": given["path"].as_posix()}
        return given


class Recipe(ReadOptions):
    files: Annotated[tuple[Source, ...], BeforeValidator(as_sequence)] = ()
    target: Annotated[Names, Field(min_length=1)]
    inputs: Names = ()
    """Use only these columns, even if one looks like a leak. By default all sound columns are used."""
    ignore: Names = ()
    keep: Names = ()
    """Use these columns even if they look like a leak or a counter. All other inputs stay."""

    unordered: bool = False
    key: str | None = None
    """The column that names a heat or batch. Its rows stay on one side of every validation split."""
    estimate_at: MomentPhrase | None = None
    """The moment in each heat at which it is estimated. Only earlier events count."""
    per_heat: dict[str, SummaryPhrase] = {}
    lab_delay: Span | None = None
    lab_stamp: Literal["sampled", "reported"] = "sampled"
    """The moment at which a result stands in its table. If "reported", its sample is `lab_delay` earlier."""
    smooth_target: bool = False
    """Every value of the target was measured, although they lie on straight lines."""
    horizon: Span | None = None
    delay: dict[str, Span] = {}
    window: dict[str, Span] = {}
    hold: dict[str, Span] = {}

    limits: dict[str, Limits] = {}
    spike: dict[str, Positive] = {}
    frozen: dict[str, Span] = {}
    derived: dict[str, str] = {}
    burn_through: BurnThrough | None = None
    downtime: str | None = None
    exclude: tuple[tuple[Moment, End], ...] = ()

    model: ModelName = "auto"
    effort: Effort = "normal"
    portable: bool = False
    """Keep to what can be exported whole."""
    network: NetworkSettings = NetworkSettings()
    selection: Literal["stepwise", "none"] | None = None
    """Forward selection and then backward elimination of inputs. By default only `adaptive-bp` has it."""
    lag_search: Literal["scan", "f-test"] | None = None
    """How delays are found. By default only `wavelet` has the F-test."""
    direction: dict[str, Literal["up", "down"]] = {}
    """Known physics: as this input rises, the target never falls ("up") or never rises ("down")."""
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 0

    hit: dict[str, tuple[Positive, ...]] = {}
    """Tolerances by target. Those under "*" apply to every target."""
    spec: dict[str, Limits] = {}
    """The limits of good product. Whatever has them is a target."""
    unsure_below: Share = 0.7
    """A grade that is less probable than this is not named."""
    level: Annotated[float, Field(ge=0.5, le=0.99)] = 0.9
    test_from: MomentOrRow | None = None
    simulated: bool = False
    """The data is simulated, and the report must say so."""

    @model_validator(mode="before")
    @classmethod
    def _specs_are_targets(cls, given: Any) -> Any:
        if isinstance(given, Mapping) and not given.get("target") and isinstance(given.get("spec"), Mapping):
            return {**given, "target": list(given["spec"])}
        return given

    @field_validator("hit", mode="before")
    @classmethod
    def _tolerances_by_target(cls, given: Any) -> Any:
        if isinstance(given, Mapping):
            return {name: as_sequence(tolerances) for name, tolerances in given.items()}
        by_target: dict[str, list[str]] = {}
        for entry in as_sequence(given):
            name, _, tolerance = str(entry).replace("＝", "=").rpartition("=")
            by_target.setdefault(name.strip() or "*", []).append(tolerance)
        return by_target

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.lab_delay is not None and not self.lab_delay:
            raise InputError("recipe.zero_lab_delay")
        if self.lab_stamp == "reported" and self.lab_delay is None:
            raise InputError("recipe.stamp_needs_delay")
        for name in ("estimate_at", "per_heat"):
            if getattr(self, name) and not self.key:
                raise InputError("heats.key_needed", setting=name)
        if self.unordered:
            for name in ("lab_delay", "horizon", "delay", "window", "hold", "spike", "frozen", "test_from"):
                if getattr(self, name):
                    raise InputError("recipe.needs_order", setting=name)
        if self.unordered and self.lag_search == "f-test":
            raise InputError("recipe.needs_order", setting="lag_search")
        if len(self.spec) > MOST_SPECS:
            raise InputError("grades.too_many_specs", count=len(self.spec), most=MOST_SPECS)
        if both := sorted({*self.inputs, *self.keep} & {*self.ignore, *self.target}):
            raise InputError("recipe.input_conflict", names=both)
        if any(start >= end for start, end in self.exclude if start.tzinfo == end.tzinfo):
            raise InputError("recipe.backward_period")
        if self.direction and self.model not in ("auto", "linear", "trees"):
            raise InputError("recipe.direction_model", model=self.model)
        return self

    @property
    def selects_inputs(self) -> bool:
        return self.selection == "stepwise" or (self.selection is None and self.model == "adaptive-bp")

    @property
    def tests_lags(self) -> bool:
        by_default = self.lag_search is None and self.model == "wavelet" and not self.unordered
        return self.lag_search == "f-test" or by_default

    @property
    def stated_zone(self) -> str | None:
        """In which times are typed and shown: the recipe's, or else the first that a file has."""
        return self.timezone or next((source.timezone for source in self.files if source.timezone), None)

    def read_options(self, source: Source | None = None) -> ReadOptions:
        options = {name: getattr(self, name) for name in ReadOptions.model_fields}
        if source is not None:
            options |= {name: getattr(source, name) for name in source.model_fields_set & options.keys()}
        if self.key:
            # A heat's number may look like a date, and its leading zeros are part of it.
            options["text_columns"] = (*options["text_columns"], self.key)
        return ReadOptions.model_construct(**options)


def validated(kind: type[SomeSettings], settings: Mapping[str, Any], place: str | Message) -> SomeSettings:
    """Build a recipe or a part of one, or say which setting in `place` is wrong."""
    try:
        return kind.model_validate(settings)
    except ValidationError as invalid:
        # A misspelt key also shows up as a missing one, and is the more useful of the two.
        fault = min(invalid.errors(), key=lambda error: error["type"] != "extra_forbidden")
    cause = fault.get("ctx", {}).get("error")
    if isinstance(cause, InputError):
        raise cause
    setting = ".".join(part for part in fault["loc"] if isinstance(part, str) and part != "*")
    if fault["type"] == "extra_forbidden":
        known = [
            *kind.model_fields,
            *Source.model_fields,
            *NetworkSettings.model_fields,
            *BurnThrough.model_fields,
        ]
        near = difflib.get_close_matches(str(fault["loc"][-1]), set(known) - {fault["loc"][-1]}, n=1)
        code = "recipe.unknown_setting_near" if near else "recipe.unknown_setting"
        raise InputError(code, setting=setting, place=place, near=near)
    if fault["type"] in ("missing", "too_short") and setting == "target":
        raise InputError("recipe.no_target")
    if fault["type"] == "missing":
        raise InputError("recipe.missing_setting", setting=setting, place=place)
    remedy = remedy_for(fault)
    raise InputError(
        "recipe.bad_setting", setting=setting, place=place, value=str(fault["input"])[:80], remedy=remedy
    )
