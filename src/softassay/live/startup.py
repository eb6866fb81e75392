"""Starting up: resume from the store, and then take in whatever has changed in the site since."""

from collections import defaultdict
from datetime import tzinfo
from pathlib import Path
from zoneinfo import ZoneInfo

from softassay.errors import InputError
from softassay.live.fleet import Fleet
from softassay.live.pages import Record
from softassay.live.run import Run
from softassay.live.site import SensorEntry, Site
from softassay.live.station import Station
from softassay.live.store import Store
from softassay.live.versions import Versions, digest_of, opened, read_file
from softassay.live.views import Role
from softassay.live.wiring import Wiring
from softassay.messages import say

SERVICE = "service"
"""The source of what the service does by itself."""
_FILES = "site files"
"""Notes of which file each name had, so that a promoted sensor stays until that file changes."""


def start_up(
    site: Site, folder: Path, store: Store, now: int
) -> tuple[dict[str, Station], Fleet, tzinfo | None]:
    versions = Versions(store)
    stored, faults = versions.stored()
    fleet = _replayed(store, [run for _, run in stored], now)
    by_name: dict[str, dict[Role, Run]] = defaultdict(dict)
    for role, run in stored:
        by_name[run.name][role] = run

    stations = {entry.title: Station(entry, _rewired(by_name[entry.title], entry)) for entry in site.sensors}
    digests = store.notes(_FILES)
    changed = {
        name: found
        for name, station in stations.items()
        if (found := _new_file(station, folder, digests.get(name)))
    }
    if not changed and not any(station.live for station in stations.values()):
        raise InputError("service.no_sensor", why=next(iter(stations.values())).file_fault)
    wirings = [wiring for _, wiring in changed.values()]
    zone = _zone(site, [*(each.live.wiring for each in stations.values() if each.live), *wirings])

    runs: list[Run] = []
    unchanged = {run for _, run in stored} if not faults else set()
    with store.writing():
        store.audit(now, None, SERVICE, say("service.started", count=len(stations)))
        for name, fault in faults:
            store.audit(now, name, SERVICE, fault)
        for name in by_name.keys() - stations.keys():
            versions.set_aside(name)
        for name, station in stations.items():
            if name in changed:
                origin = say("service.from_file", path=station.entry.file)
                run = versions.add(*changed[name], origin, now, zone, station.live)
                station.runs |= {"previous": station.live} if station.live else {}
                station.runs["live"] = run
                store.note(_FILES, name, run.version.digest)
                store.audit(
                    now, name, SERVICE, say("service.loaded", number=run.version.number, origin=origin)
                )
            versions.assign(name, station.runs)
            for role, run in station.runs.items():
                run.is_live, run.seq = role == "live", store.last_seq()
                run.sampler.lose(None)
                (versions.save_state if run in unchanged else versions.save)(run, run.seq)
            runs += station.runs.values()
    fleet.enlist(runs)
    for station in stations.values():
        if live := station.live:
            latest = next(Record(store.db, station.name, None).rows(backwards=True), None)
            if latest and latest[0].header.targets == live.sensor.targets:
                live.last, live.interruption = latest[0].issued(latest[1]), say("service.restarted")
                station.issued_at = now
            fleet.unassessed[station.name] = None
    return stations, fleet, zone


def _replayed(store: Store, runs: list[Run], now: int) -> Fleet:
    """With the sensors and settings that were in force, so that each estimate comes out as it was issued."""
    fleet = Fleet(store, runs)
    for seq, event in store.events():
        fleet.apply(seq, event)
    fleet.save_all(now)
    return fleet


def _rewired(runs: dict[Role, Run], entry: SensorEntry) -> dict[Role, Run]:
    for role, run in runs.items():
        if run.wiring.entry != entry:
            wiring, sampler = Wiring(run.sensor, entry), run.state.sampler
            sampler.held = {tag: held for tag, held in sampler.held.items() if tag in wiring.all_tags}
            sampler.due, sampler.heard = None, False
            runs[role] = Run(run.version, wiring, run.state, run.runner.dump())
    return runs


def _new_file(station: Station, folder: Path, known: str | None) -> tuple[bytes, Wiring] | None:
    """A file that cannot be used stops only its own sensor. A mistake in the site file stops the start."""
    entry = station.entry
    try:
        content = read_file(entry, folder)
        digest = digest_of(content)
        same = [run.sensor for run in station.runs.values() if run.version.digest == digest]
        wiring = Wiring(same[0] if same else opened(content, entry.file), entry)
    except InputError as fault:
        station.file_fault = fault.message
        return None
    wiring.check()
    return None if station.live and digest == known else (content, wiring)


def _zone(site: Site, wirings: list[Wiring]) -> tzinfo | None:
    stated = sorted({zone for wiring in wirings if (zone := wiring.sensor.layout.timezone)})
    if len(stated) > 1 and not site.timezone:
        raise InputError("service.several_zones", zones=stated)
    name = site.timezone or next(iter(stated), None)
    return ZoneInfo(name) if name else None
