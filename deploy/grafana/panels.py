"""The few kinds of panel that the dashboards are made of. A dashboard is 24 columns wide."""

from collections.abc import Mapping, Sequence
from string import ascii_uppercase

from grafana_foundation_sdk.builders import (
    bargauge,
    dashboard,
    prometheus,
    stat,
    statetimeline,
    timeseries,
)
from grafana_foundation_sdk.builders.common import ReduceDataOptions, VizLegendOptions
from grafana_foundation_sdk.cog.builder import Builder
from grafana_foundation_sdk.models import common
from grafana_foundation_sdk.models import dashboard as model

PROMETHEUS = model.DataSourceRef("prometheus", "prometheus")

Queries = Mapping[str, str]
"""PromQL by its legend."""


def page(name: str, title: str, panels: Sequence[Builder[model.Panel]]) -> dashboard.Dashboard:
    others = dashboard.DashboardLink("edgelife").type(model.DashboardLinkType.DASHBOARDS)
    built = (
        dashboard.Dashboard(title)
        .uid(f"edgelife-{name}")
        .tags(["edgelife"])
        .link(others.tags(["edgelife"]).keep_time(True))
        .time("now-30m", "now")
        .refresh("10s")
        .tooltip(model.DashboardCursorSync.CROSSHAIR)
        .readonly()
    )
    for number, panel in enumerate(panels, 1):
        panel.build().id_val = number
        built.with_panel(panel)
    return built


def choice(label: str, metric: str) -> dashboard.QueryVariable:
    return (
        dashboard.QueryVariable(label)
        .datasource(PROMETHEUS)
        .query(f"label_values({metric}, {label})")
        .refresh(model.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(model.VariableSort.NATURAL_ASC)
    )


def count(title: str, query: str, if_any: str = "text") -> stat.Panel:
    """How many series the query has, in the colour `if_any` unless there are none."""
    return (
        stat.Panel()
        .title(title)
        .datasource(PROMETHEUS)
        .targets(_targets({title: f"count({query}) or vector(0)"}, instant=True))
        .reduce_options(ReduceDataOptions().calcs(["lastNotNull"]))
        .graph_mode(common.BigValueGraphMode.NONE)
        .thresholds(_colours("text", model.Threshold(1, if_any)))
        .span(4)
        .height(4)
    )


def bars(title: str, unit: str, queries: Queries, span: int = 12) -> bargauge.Panel:
    return (
        bargauge.Panel()
        .title(title)
        .datasource(PROMETHEUS)
        .targets(_targets(queries, instant=True))
        .reduce_options(ReduceDataOptions().calcs(["lastNotNull"]))
        .orientation(common.VizOrientation.HORIZONTAL)
        .display_mode(common.BarGaugeDisplayMode.BASIC)
        .thresholds(_colours("blue"))
        .unit(unit)
        .min(0)
        .span(span)
        .height(9)
    )


def graph(title: str, unit: str, queries: Queries, span: int = 12) -> timeseries.Panel:
    return (
        timeseries.Panel()
        .title(title)
        .datasource(PROMETHEUS)
        .targets(_targets(queries))
        .legend(VizLegendOptions().show_legend(True).placement(common.LegendPlacement.BOTTOM))
        .unit(unit)
        .min(0)
        .span(span)
        .height(9)
    )


def timeline(
    title: str, states: Mapping[int, tuple[str, str]], queries: Queries, span: int = 12
) -> statetimeline.Panel:
    """`states` gives the word and the colour for each value."""
    looks = {str(value): model.ValueMappingResult(*look) for value, look in states.items()}
    return (
        statetimeline.Panel()
        .title(title)
        .datasource(PROMETHEUS)
        .targets(_targets(queries))
        .mappings([model.ValueMap(looks)])
        # Colouring by thresholds, the default, would put ranges in place of the words.
        .color_scheme(dashboard.FieldColor().mode(model.FieldColorModeId.FIXED))
        .legend(VizLegendOptions().show_legend(False))
        .span(span)
        .height(9)
    )


def _targets(queries: Queries, instant: bool = False) -> list[prometheus.Dataquery]:
    targets = [
        prometheus.Dataquery().ref_id(letter).expr(query).legend_format(legend)
        for letter, (legend, query) in zip(ascii_uppercase, queries.items(), strict=False)
    ]
    return [target.instant() if instant else target.range() for target in targets]


def _colours(first: str, *steps: model.Threshold) -> dashboard.ThresholdsConfig:
    return dashboard.ThresholdsConfig().steps([model.Threshold(None, first), *steps])
