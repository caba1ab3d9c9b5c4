"""Wear that a sheet gives flute by flute. The worst flute's is the edge's."""

import logging
import re
from collections.abc import Collection, Sequence

import numpy as np

from edgelife.tables import Table
from edgelife.tables.layout import split_unit
from edgelife_training.importing.labels import Floats, read_wear_um, written_wear_unit

log = logging.getLogger(__name__)

_FLUTE = re.compile(r"(?i)(?:(?:wear|vb)[\W_]*)?flute[\W_]*\d+(?:[\W_]*(?:wear|vb|[muµμ]m))*")
_NO_MILLIMETRES = 10
"""No edge wears this many millimetres."""


def wear_columns(table: Table, named: Sequence[str], other: Collection[str]) -> list[str]:
    """Those named, those that differ from them only by a number, and any such as `flute_2`.

    As inputs they would hand a model the answer. `other` are known to be something else.
    """
    named = list(map(table.require, named))
    families = set(map(_family, named))
    siblings = [
        name
        for name in table.columns
        if name not in (*named, *other) and (_family(name) in families or _is_flute(name))
    ]
    columns = list(dict.fromkeys([*named, *filter(table.holds_numbers, siblings)]))
    if len(columns) > len(named):
        log.info("the wear is the worst of %s", ", ".join(columns))
    return columns


def worst_wear_um(table: Table, columns: Sequence[str], unit: str | None) -> Floats:
    """NaN where none of the columns has a reading."""
    is_bare = all(_is_flute(name) and not written_wear_unit(table, name) for name in columns)
    if is_bare and not unit and any((table.numbers(n) > _NO_MILLIMETRES).any() for n in columns):
        unit = "um"
    flutes_um = [read_wear_um(table, name, unit, ", or give --wear-unit") for name in columns]
    worst_um: Floats = np.fmax.reduce([np.full(len(table), np.nan), *flutes_um])
    return worst_um


def _is_flute(name: str) -> bool:
    return bool(_FLUTE.fullmatch(split_unit(name)[0]))


def _family(name: str) -> str:
    """`VB1` and `VB 2` are of one family, but `x1` and `x2` may be anything."""
    bare = split_unit(name)[0].casefold()
    is_numbered = re.search(r"wear|vb|flute|tooth|edge|insert", bare)
    return re.sub(r"[\W_]*\d+", "#", bare) if is_numbered else bare
