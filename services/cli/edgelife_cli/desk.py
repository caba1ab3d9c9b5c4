"""Sends an operator's commands into the log, and waits to hear what came of them."""

import asyncio
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from datetime import time as clock_time
from pathlib import Path

from rich.console import Console

from edgelife import units, wire
from edgelife.errors import BadRecordError, OutageError, UserError
from edgelife.host.link import Link, link_to
from edgelife.messages import SECOND_NS, Acknowledge, Command, Status
from edgelife.messages.estimates import RECEIPTS_KEPT
from edgelife.plant import load_plant
from edgelife.topics import WINDOWS
from edgelife_cli.options import machine_named, typed_zone

_PATIENCE_S = 15.0


class Desk:
    def __init__(self, plant_file: Path) -> None:
        self.plant = load_plant(plant_file)

    def statuses(self, machine: str | None = None) -> list[Status]:
        async def read() -> dict[str, Status]:
            async with link_to(self.plant) as link:
                return await link.statuses(machine)

        if machine is not None:
            machine_named(self.plant, machine)
        return [each for name, each in asyncio.run(read()).items() if name in self.plant.machines]

    def alarm_id(self, machine: str, given: str) -> str:
        """A kind stands for the machine's alarm of that kind, if there is just one."""
        kind = given.lower().replace("-", "_").replace(" ", "_")
        found = [a.id for each in self.statuses(machine) for a in each.alarms if a.kind == kind]
        if len(found) > 1:
            raise UserError(f"{machine} has several such alarms; name one of {', '.join(found)}")
        return found[0] if found else given

    def moment_ns(self, text: str | None) -> int | None:
        if text is None:
            return None
        try:
            return round(self._moment(text.strip()).timestamp() * SECOND_NS)
        except (ValueError, OverflowError) as error:
            advice = 'write it as "14:30", "2027-01-02 14:30" or "20min ago"'
            raise UserError(f"--at {text!r}: {error}; {advice}") from error

    def submit(self, commands: Sequence[Command], origins: Sequence[str] = ()) -> None:
        """Raises UserError, with each one's origin, if any is refused. The others stand."""
        for command in commands:
            machine_named(self.plant, command.machine)
            try:
                wire.decode(WINDOWS, wire.encode(command))
            except BadRecordError as error:
                raise UserError(f"this cannot be sent: {error}") from error
        with Console(stderr=True).status("waiting for the chain to answer"):
            answers, confirmed = asyncio.run(self._exchange(commands, sheet=bool(origins)))
        origins = origins or [command.machine for command in commands]
        refusals = [
            f"{origin}: {answers[command.id]}"
            for command, origin in zip(commands, origins, strict=True)
            if answers.get(command.id)
        ]
        if refusals:
            if taken := len(commands) - len(refusals):
                refusals.append(f"the other {taken} were taken")
            raise UserError("\n".join(refusals))
        if not confirmed:
            print(
                "saved, but not yet confirmed; it counts once the chain reads it", file=sys.stderr
            )
        else:
            print("done" if len(commands) == 1 else f"done: {len(commands)} entered")

    async def _exchange(
        self, commands: Sequence[Command], *, sheet: bool
    ) -> tuple[dict[str, str], bool]:
        """A status holds only so many receipts, so a long sheet goes in instalments."""
        answers: dict[str, str] = {}
        confirmed = True
        async with link_to(self.plant) as link:
            for start in range(0, len(commands), RECEIPTS_KEPT // 2):
                instalment = commands[start : start + RECEIPTS_KEPT // 2]
                ends = _end_marks(instalment) if sheet else []
                await link.send([*instalment, *ends])
                if confirmed:
                    answers |= await _receipts(link, ends or instalment)
                    confirmed = all(command.id in answers for command in ends or instalment)
        return answers, confirmed

    def _moment(self, text: str) -> datetime:
        now = datetime.now(UTC)
        if text.lower().endswith("ago"):
            return now - timedelta(seconds=units.duration_s(text[:-3]))
        zone = typed_zone(self.plant)
        if text.find(":") in (1, 2):
            clock = clock_time.fromisoformat(f"0{text}" if text[1] == ":" else text)
            today = datetime.combine(now.astimezone(zone).date(), clock, clock.tzinfo or zone)
            # Just after midnight, a time of day means yesterday's.
            moment = today - timedelta(days=1) if today > now + timedelta(hours=6) else today
        elif ":" not in text:
            raise ValueError("there is no time of day")
        else:
            moment = datetime.fromisoformat(text)
            moment = moment if moment.tzinfo else moment.replace(tzinfo=zone)
        if moment.utcoffset() != moment.replace(fold=1).utcoffset():
            raise ValueError("the clocks changed in that hour")
        return moment


def _end_marks(rows: Sequence[Command]) -> list[Command]:
    """A row entered before gets no new receipt, so each log is sent a command that does nothing."""
    machines = {row.machine: row.by for row in rows}
    return [Acknowledge.issue(machine, by, alarm="") for machine, by in machines.items()]


async def _receipts(link: Link, commands: Sequence[Command]) -> dict[str, str]:
    """The latest refusals by id, once these commands are answered. They are saved already."""
    wanted = {command.id for command in commands}
    machines = {command.machine for command in commands}
    deadline_s = time.monotonic() + _PATIENCE_S
    answers: dict[str, str] = {}
    while not wanted <= answers.keys() and time.monotonic() < deadline_s:
        await asyncio.sleep(0.15)
        with suppress(OutageError):
            statuses = await link.statuses(next(iter(machines)) if len(machines) == 1 else None)
            for machine in machines & statuses.keys():
                answers |= {each.command_id: each.refusal for each in statuses[machine].receipts}
    return answers
