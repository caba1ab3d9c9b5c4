"""What a person says of a recording, where the file does not tell."""

from collections.abc import Collection
from dataclasses import dataclass
from difflib import get_close_matches
from fnmatch import fnmatchcase
from pathlib import Path

from edgelife.errors import UserError
from edgelife.tables.layout import split_unit
from edgelife_daq.recordings.clock import UNIT_S
from edgelife_daq.recordings.contents import Contents


@dataclass(frozen=True, slots=True)
class Hints:
    rate_hz: float | None = None
    """Supplies a rate that the file lacks, or corrects its only one."""
    time: str | None = None
    """The column that holds the time. It may end with its unit, as in "Ticks [ms]"."""
    ignore: tuple[str, ...] = ()
    """Columns to leave out. A `*` stands for any letters."""

    def ignored(self, path: Path, contents: Contents) -> set[str]:
        names = [*_names(contents), *contents.left_out]
        found = (_find(path, "--ignore", each, names, contents) for each in self.ignore)
        return set().union(*found)

    def time_units(self, path: Path, contents: Contents) -> dict[str, str]:
        """The named time column of each group that has one, with any unit that was given."""
        if self.time is None:
            return {}
        unit = split_unit(self.time)[1]
        if unit and unit.casefold() not in UNIT_S:
            raise UserError(f"--time gives the unit {unit!r}; use s, ms, us, ns, min or h")
        return dict.fromkeys(_find(path, "--time", self.time, _names(contents), contents), unit)


def _names(contents: Contents) -> list[str]:
    return [name for group in contents.groups for name in group.names]


def _find(
    path: Path, option: str, typed: str, names: Collection[str], contents: Contents
) -> set[str]:
    """Letter case, a unit and the name of a group count only where they tell two columns apart."""
    if typed in names:
        return {typed}
    pattern = split_unit(typed.strip())[0].casefold().replace("[", "[[]")
    found = {
        name
        for name in names
        for spelling in (split_unit(name)[0], contents.bare_names.get(name, name))
        if fnmatchcase(spelling.casefold(), pattern)
    }
    if not found:
        nearest = ", ".join(get_close_matches(typed, names, n=12, cutoff=0))
        more = ", ..." if len(names) > 12 else ""
        raise UserError(f'{option}: {path} has no column "{typed}"; it has {nearest}{more}')
    return found
