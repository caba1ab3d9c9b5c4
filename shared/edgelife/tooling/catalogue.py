"""One machine's tool catalogue: the plant file's settings, and what people have changed since.

Whichever changed a setting last decides it: an edit stands until the plant file's own value for
that setting is changed.
"""

from collections.abc import Mapping
from typing import Any, TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, replace

from edgelife.messages import EditTool, JobLife, Listing, Mount, Mounting, ToolSettings
from edgelife.plant.schema import MAX_JOBS, UNKNOWN_TOOL, Machine, Tool
from edgelife.tooling.ids import sister_of, station_key, station_of, tool_id
from edgelife.units import plausible_wear_um

MAX_ENTRIES = 2000
_FIELDS = tuple(name for name in ToolSettings.__struct_fields__ if name != "jobs")
EDITABLE = tuple(name for name in _FIELDS if name not in ("model", "conditions"))

_UNLISTED = ToolSettings()
Item = TypeVar("Item")


class CatalogueError(ValueError):
    """An edit cannot be made. The message is for whoever sent it."""


def settings_of(tool: Tool) -> ToolSettings:
    """A tool of the plant file, as the catalogue holds it."""
    jobs = {job: JobLife(life.life_s, life.life_parts) for job, life in tool.jobs.items()}
    return ToolSettings(**{name: getattr(tool, name) for name in _FIELDS}, jobs=jobs)


def in_job(settings: ToolSettings, job: str) -> ToolSettings:
    """With that job's count in place of the tool's own, if it has one."""
    if not settings.jobs:
        return settings
    life = settings.jobs.get(job)
    return replace(settings, jobs={}, **(asdict(life) if life else {}))


class Seed(Struct):
    """What the plant file said when it was last read."""

    entries: dict[str, ToolSettings] = {}
    mounts: dict[str, dict[str, str]] = {}
    programs: dict[str, str] = {}
    only_tool: str = ""
    """The tool in use when nothing names one."""


class Catalogue(Struct):
    entries: dict[str, ToolSettings] = {}
    mounts: dict[str, dict[str, str]] = {}
    """By station and then by job, the tool that is mounted."""
    mountable: list[str] = []
    """Every tool that has been mounted. While no station holds it, it is parked."""
    programs: dict[str, str] = {}
    """The job of each program that has been given one."""
    spellings: dict[str, str] = {}
    """Each station's name, by its key. The first spelling stays, since history is kept under it."""
    editors: dict[str, tuple[str, int]] = {}
    seeded: Seed | None = None
    untold: list[str] = []
    """The tools whose listings have changed."""

    def seed(self, machine: Machine) -> bool:
        """Takes in whatever has changed in the plant file. Returns whether anything has."""
        for name in machine.tools:
            self.keep_spelling(name)
        mounted = {tool for job in machine.jobs.values() for tool in job.mounts.values()}
        stations = [name for name in machine.tools if name not in mounted]
        new = Seed(only_tool=self._spelled(stations[0]) if len(stations) == 1 else UNKNOWN_TOOL)
        new.entries = {self._spelled(n): settings_of(tool) for n, tool in machine.tools.items()}
        for job, listed in machine.jobs.items():
            new.programs |= dict.fromkeys(listed.programs, job)
            for station, tool in listed.mounts.items():
                station = self.keep_spelling(station)
                new.mounts.setdefault(station, {})[job] = self._mounted_name(station, tool)
        if new == self.seeded:
            return False
        old, self.seeded, known = self.seeded or Seed(), new, self._names()
        for name in old.entries | new.entries:
            if name in new.entries or name in self.editors:
                three = (each.entries.get(name, _UNLISTED) for each in (self, old, new))
                self.entries[name] = _merged_settings(*three)
            else:
                del self.entries[name]
        for station in old.mounts | new.mounts:
            jobs = _merged(*(each.mounts.get(station, {}) for each in (self, old, new)))
            self.mounts[station] = jobs
            self._note_mounts(station)
        self.programs = _merged(self.programs, old.programs, new.programs)
        self.untold += [*known, *self._names()]
        return True

    def held(self, reported: str, job: str) -> str:
        """The full name of the tool that a control or a person names, while `job` runs."""
        if not reported and self.seeded:
            reported = self.seeded.only_tool
        name = reported if reported in self.entries else self._spelled(reported)
        if jobs := self.mounts.get(name):
            return jobs.get(job) or jobs.get("") or name
        return name

    def settings(self, name: str) -> ToolSettings:
        """A sister shares its station's settings, and a mounted tool those under its own name."""
        if settings := self.entries.get(name):
            return settings
        like = self._spelled(sister_of(name)) if self.is_mounted(name) else station_of(name)
        return self.entries.get(like, _UNLISTED)

    def is_mounted(self, name: str) -> bool:
        """Now or before, as against a sister that the control names."""
        return name in self.mountable

    def mounted_as(self, name: str) -> list[str]:
        """The full names under which a tool of the catalogue has been mounted."""
        return [each for each in self.mountable if self._spelled(sister_of(each)) == name]

    def is_parked(self, name: str, job: str) -> bool:
        if not self.mounts or not (name in self.mounts or self.is_mounted(name)):
            return False
        return all(self.held(station, job) != name for station in self.mounts)

    def leaves_out(self, name: str) -> bool:
        """Whether tools are listed, but nothing is known of this one's station."""
        return bool(self.entries) and station_key(station_of(name)) not in self.spellings

    def keep_spelling(self, name: str) -> str:
        self.spellings.setdefault(station_key(station_of(name)), station_of(name))
        return self._spelled(name)

    def edit(self, command: EditTool) -> str:
        """Returns the tool's name. Like all that follow, it raises CatalogueError or succeeds."""
        name = self._spelled(command.tool.strip())
        if not station_of(name):
            raise CatalogueError("name the tool")
        if name not in self.entries and len(self.entries) >= MAX_ENTRIES:
            raise CatalogueError(f"a machine's catalogue may have at most {MAX_ENTRIES} tools")
        self.entries[name] = edited(self.settings(name), command.changes, command.job)
        self.editors[self.keep_spelling(name)] = command.by, command.time_ns
        self.untold += [name, *self.mounted_as(name)]
        return name

    def mount(self, command: Mount) -> str:
        station = self._spelled(command.station.strip())
        if sister_of(station) or not station or self.leaves_out(station):
            raise CatalogueError(f"there is no station {command.station}; add it as a tool first")
        name = self._mounted_name(station, command.tool.strip())
        mounts = sum(map(len, self.mounts.values()))
        if len(name) > 200 or max(mounts, len(self.mountable)) >= MAX_ENTRIES:
            raise CatalogueError(f"a machine may have {MAX_ENTRIES} mounts, with short names")
        for other, jobs in self.mounts.items():
            if other != station and jobs.get(command.job) == name:
                raise CatalogueError(f"{name} is in {other} in that job; mount another there first")
        jobs = self.mounts.setdefault(self.keep_spelling(station), {})
        self.untold += [jobs.get(command.job, name), name]
        jobs[command.job] = name
        self._note_mounts(station)
        return name

    def name_program(self, program: str, job: str) -> None:
        if program not in self.programs and len(self.programs) >= 10 * MAX_JOBS:
            raise CatalogueError(f"a machine may have at most {10 * MAX_JOBS} named programs")
        self.programs.pop(program, None)
        if job:
            self.programs[program] = job

    def take_untold(self) -> tuple[Listing, ...]:
        names, self.untold = dict.fromkeys(self.untold), []
        return tuple(map(self._listing, names))

    def _listing(self, name: str) -> Listing:
        mounted = tuple(
            Mounting(station, job)
            for station, jobs in self.mounts.items()
            for job, tool in jobs.items()
            if tool == name
        )
        settings = self.settings(name) if name in self.entries or self.is_mounted(name) else None
        return Listing(name, settings, mounted, *self.editors.get(name, ("", None)))

    def _names(self) -> list[str]:
        return [*self.entries, *self.mountable]

    def _note_mounts(self, station: str) -> None:
        held = [name for name in self.mounts[station].values() if sister_of(name)]
        self.mountable = list(dict.fromkeys([*self.mountable, *held]))

    def _spelled(self, name: str) -> str:
        station = station_of(name)
        return tool_id(self.spellings.get(station_key(station), station), sister_of(name))

    def _mounted_name(self, station: str, tool: str) -> str:
        """A full name, such as "T4/drill", moves that very tool, with its age, to this station."""
        return self._spelled(tool) if sister_of(tool) else tool_id(station, tool)


def edited(settings: ToolSettings, changes: Mapping[str, Any], job: str = "") -> ToolSettings:
    """Raises CatalogueError unless the changes leave settings that can be right."""
    allowed = JobLife.__struct_fields__ if job else EDITABLE
    if unknown := changes.keys() - set(allowed):
        raise CatalogueError(f"{min(unknown)} cannot be set here; only {', '.join(allowed)} can")
    if job:
        life = _checked(settings.jobs.get(job, JobLife()), changes)
        jobs = {each: it for each, it in (settings.jobs | {job: life}).items() if it != JobLife()}
        if len(jobs) > MAX_JOBS:
            raise CatalogueError(f"a tool may have a count in at most {MAX_JOBS} jobs")
        return replace(settings, jobs=jobs)
    settings = _checked(settings, changes)
    try:
        plausible_wear_um(settings.limit_um or 0.0)
    except ValueError as slip:
        raise CatalogueError(f"the limit cannot be right: {slip}") from slip
    soon_s, now_s = settings.change_soon_s, settings.change_now_s
    if soon_s and now_s and soon_s < now_s:
        raise CatalogueError("change_soon must be a longer time than change_now")
    return settings


Checked = TypeVar("Checked", JobLife, ToolSettings)


def _checked(values: Checked, changes: Mapping[str, Any]) -> Checked:
    checked = {}
    for each in msgspec.structs.fields(values):
        if each.name in changes:
            value = each.default if changes[each.name] is None else changes[each.name]
            try:
                checked[each.name] = msgspec.convert(value, each.type)
            except msgspec.ValidationError as error:
                raise CatalogueError(f"{each.name} cannot be {value!r}: {error}") from error
    return replace(values, **checked)


def _merged(
    mine: Mapping[str, Item], old: Mapping[str, Item], new: Mapping[str, Item]
) -> dict[str, Item]:
    """`mine`, with each change from `old` to `new` made to it."""
    kept = {key: value for key, value in mine.items() if old.get(key) == new.get(key)}
    return kept | {key: value for key, value in new.items() if old.get(key) != value}


def _merged_settings(mine: ToolSettings, old: ToolSettings, new: ToolSettings) -> ToolSettings:
    fields = _merged(asdict(mine), asdict(old), asdict(new))
    return replace(ToolSettings(**fields), jobs=_merged(mine.jobs, old.jobs, new.jobs))
