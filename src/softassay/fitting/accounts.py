"""What each table was used as, and what of it was not used."""

from collections.abc import Sequence
from dataclasses import replace

from softassay.arrays import Ints
from softassay.fitting.heats import Planned
from softassay.fitting.roles import Role, role_of
from softassay.history.sheet import some
from softassay.messages import say
from softassay.messages.figures import spell_clock
from softassay.recipe.recipe import Recipe
from softassay.results import SourceResult
from softassay.signals.cleaning import REJECTIONS
from softassay.signals.gather import Gathered
from softassay.signals.heats import Joined, keys_of
from softassay.signals.layout import Layout

_OFTEN = 0.1


def account(role: Role, layout: Layout, rejected: Ints, roles: Sequence[Role]) -> SourceResult:
    unused = {name: dict(counts) for name, counts in role.table.unused.items()}
    for column, counts in zip(layout.columns, rejected.tolist(), strict=True):
        if any(counts) and role_of(column.name, roles) is role:
            by_reason = {code: count for code, count in zip(REJECTIONS, counts, strict=True) if count}
            unused.setdefault(column.name, {}).update(by_reason)
    use = say(
        "verdict.role_lab"
        if role.is_lab
        else "verdict.role_both"
        if role.targets
        else "verdict.role_readings"
    )
    if role.known_after:
        use = say("verdict.role_late", use=use, after=spell_clock(role.known_after, timed=True))
    notes = list(role.table.notes)
    for target in (target for target in layout.targets if target.name in role.targets):
        if target.stamped_when_reported:
            delay = spell_clock(target.lab_delay, layout.timed)
            notes.append(say("fitting.stamped_when_reported", name=target.name, delay=delay))
        elif target.held:
            notes.append(say("fitting.stamped_when_sampled", name=target.name))
        if target.compressed:
            delay = spell_clock(target.lab_delay, layout.timed)
            notes.append(say("fitting.compressed_target", name=target.name, delay=delay))
        if target.bounds.no_zero and (zeros := int((role.table.frame[target.name] == 0).sum())):
            notes.append(say("fitting.zero_results", name=target.name, count=zeros))
    return SourceResult(role.table.source, role.table.frame.height, use, tuple(notes), unused)


def account_for_logs(
    recipe: Recipe, gathered: Sequence[Gathered], planned: Planned, joined: Joined, rows: SourceResult
) -> tuple[SourceResult, ...]:
    """Each log, and last the `rows` that they were joined into."""
    key, frame, accounts = planned.plan.key, joined.table.frame, []
    for index, log in enumerate(planned.plan.logs):
        table = planned.tables[index]
        known_at = next(each.source.known_at for each in gathered if each.table is table)
        code = "heats.role" if log.timed else "heats.role_totals" if known_at else "heats.role_unknown"
        notes = list(table.notes)
        if keyless := keys_of(table, key).null_count():
            notes.append(say("heats.keyless", count=keyless))
        absent = {
            each.name: frame[each.name].null_count() / frame.height
            for each in log.summaries
            if not each.outcome
        }
        if not log.blank_is_zero and max(absent.values(), default=0) > _OFTEN:
            name = max(absent, key=lambda name: absent[name])
            notes.append(
                say("heats.often_absent", name=name, percent=round(100 * absent[name]), place=log.name)
            )
        role = say(code, key=key, moment=known_at)
        accounts.append(SourceResult(table.source, table.frame.height, role, tuple(notes), table.unused))
    notes = list(rows.notes)
    if len(joined.unplaced):
        notes.append(
            say("heats.left_out", count=len(joined.unplaced), keys=some(joined.unplaced.to_list(), 3))
        )
    if places := list(dict.fromkeys(each.reason.params["place"] for each in planned.dropped)):
        notes.append(say("heats.totals_left_out", places=places))
    role = say("heats.joined" if recipe.estimate_at else "heats.joined_untimed", moment=recipe.estimate_at)
    return (*accounts, replace(rows, role=role, notes=tuple(notes)))
