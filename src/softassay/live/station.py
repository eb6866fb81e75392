"""A sensor by its name in the site file: the versions that run under it, and its present status."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import tzinfo

from softassay.live.accuracy import Assessment
from softassay.live.clock import spell_time
from softassay.live.hub import Issued
from softassay.live.pages import FOREVER
from softassay.live.run import Run
from softassay.live.site import SensorEntry
from softassay.live.views import Role
from softassay.messages import Message, say
from softassay.results import Status

_MOST_NAMES = 8


@dataclass
class Station:
    entry: SensorEntry
    runs: dict[Role, Run] = field(default_factory=dict)
    file_fault: Message | None = None
    assessment: Assessment = field(default_factory=Assessment)
    refitting: bool = False
    refit_fault: Message | None = None
    announced: bool = False
    """Listeners have been told that the last estimate is no longer current."""
    issued_at: int = FOREVER
    """When that was made. The time of its row may be from a clock that is ahead."""

    @property
    def name(self) -> str:
        return self.entry.title

    @property
    def live(self) -> Run | None:
        return self.runs.get("live")

    def alarms(self) -> list[Message]:
        own = [self.refit_fault, self.live.fault if self.live else None]
        if self.file_fault and self.live:
            own.append(say("service.stored_copy", why=self.file_fault))
        return [*self.assessment.alarms, *filter(None, own)]

    def present(self, now: int, outages: Mapping[str, Message], zone: tzinfo | None, ahead: int) -> Issued:
        """The last estimate, with the status that it deserves now. `outages` are by source."""
        run = self.live
        if run is None:
            return Issued(
                self.name, None, {}, Status.BAD, (self.file_fault or say("service.own_fault"),), stale=True
            )
        sources = run.sampler.sources if outages else set()
        lost = [say("service.lost", name=name, why=why) for name, why in outages.items() if name in sources]
        last = run.last
        if last is None:
            reasons = [_why_none_yet(run)]
            reasons += [say("service.lost", name=name, why=why) for name, why in outages.items()]
            return replace(blank(run), reasons=tuple(reasons))
        if run.sampler.reached > now + ahead:
            ahead_of_us = say("service.clock_went_back", time=spell_time(run.sampler.reached, zone))
            return replace(last, status=Status.BAD, reasons=(ahead_of_us,), stale=True)
        is_old = now - min(run.sampler.as_of, self.issued_at) > run.wiring.stale_after
        if is_old or (lost and run.interruption):
            silent = [say("service.silent", time=spell_time(last.time or 0, zone))] * is_old
            unpaced = [say("service.needs_pace")] * run.sampler.lacks_pace
            return replace(last, status=Status.BAD, reasons=(*lost, *unpaced, *silent), stale=True)
        if doubts := [*lost, *filter(None, [run.interruption])]:
            return replace(last, status=max(last.status, Status.UNCERTAIN), reasons=(*doubts, *last.reasons))
        return last


def blank(run: Run) -> Issued:
    return Issued(run.name, None, dict.fromkeys(run.sensor.targets, (math.nan,) * 3), Status.BAD, stale=True)


def _why_none_yet(run: Run) -> Message:
    if run.sampler.lacks_pace:
        return say("service.needs_pace")
    unheard = [tag for tag in run.wiring.all_tags if tag not in run.state.sampler.held]
    shown = unheard[:_MOST_NAMES] + ["…"] * (len(unheard) > _MOST_NAMES)
    return say("service.awaiting_tags", names=shown) if unheard else say("service.awaiting_row")
