"""A comparison's figures: success against ticks, the milestone funnel, and success against cost."""

import io
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate
from operator import itemgetter
from statistics import fmean, median
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from rocket_agent.evals.analysis.summaries import SharedEpisodes
from rocket_agent.rules import expand_tag
from rocket_agent.runs.result import Result

_MAX_FUNNELS, _FUNNEL_COLUMNS, _MAX_MILESTONES = 6, 3, 12
_MARKERS = "osD^vPX"  # their count is coprime to that of the colors
_DASHES = "-", "--", ":", "-."  # so that coinciding curves stay visible
_MERGED_TAGS = "#logs", "#planks"  # the species differs between seeds
_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "text.parse_math": False,  # labels come from users
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "svg.hashsalt": "",  # makes the file reproducible
}


def render_figures(shared: SharedEpisodes) -> Iterator[tuple[str, bytes]]:
    """Yield the name and content of each figure of `shared`, as SVG and as PDF."""
    plots = {"success-ticks": _plot_ticks, "milestones": _plot_milestones, "success-cost": _plot_cost}
    with rc_context(_STYLE):
        for name, plot in plots.items():
            figure = Figure(figsize=(5, 3.4), layout="constrained")
            if not (handles := plot(figure, shared)):
                continue
            figure.legend(
                handles.values(), handles.keys(), loc="outside lower center", frameon=False, ncols=2
            )
            for suffix in ("svg", "pdf"):
                figure.savefig(content := io.BytesIO(), format=suffix)
                figure.set_layout_engine("none")  # the layout is most of the time, and is now computed
                yield f"{name}.{suffix}", content.getvalue()


def _get_line_style(index: int) -> dict[str, Any]:
    return {
        "color": f"C{index}",
        "marker": _MARKERS[index % len(_MARKERS)],
        "linestyle": _DASHES[index % len(_DASHES)],
    }


def _plot_ticks(figure: Figure, shared: SharedEpisodes) -> dict[str, Line2D]:
    axes, handles = figure.subplots(), {}
    last_tick = max(result.ticks for results in shared.results.values() for result in results.values())
    for index, (label, results) in enumerate(shared.results.items()):
        successes = sorted(
            (result.ticks, 1 / len(shared.tasks) / shared.tasks[key.task][label].episodes)
            for key, result in results.items()
            if result.outcome == "success"
        )
        ticks, weights = zip((0, 0.0), *successes, (last_tick, 0.0), strict=True)
        (handles[label],) = axes.step(
            ticks, list(accumulate(weights)), where="post", markevery=[-1], **_get_line_style(index)
        )
    axes.set(xlabel="Ticks", ylabel="Success rate", xlim=(0, None), ylim=(-0.02, 1.02))
    return handles


def _plot_milestones(figure: Figure, shared: SharedEpisodes) -> dict[str, Line2D]:
    """Plot the tasks that have the most milestones."""
    episodes: dict[str, dict[str, list[Result]]] = defaultdict(lambda: defaultdict(list))
    for label, results in shared.results.items():
        for key, result in results.items():
            episodes[key.task][label].append(_merge_milestones(result))
    items = {
        task: _select_milestones([result for results in by_label.values() for result in results])
        for task, by_label in episodes.items()
    }
    tasks = sorted(filter(items.get, items), key=lambda task: -len(items[task]))[:_MAX_FUNNELS]
    column_count, row_count = min(len(tasks), _FUNNEL_COLUMNS), math.ceil(len(tasks) / _FUNNEL_COLUMNS)
    figure.set_size_inches(max(3.2 * column_count, 5), 2.8 * row_count + 0.6)
    handles = {}
    for number, task in enumerate(tasks, 1):
        axes: Axes = figure.add_subplot(row_count, column_count, number)
        for index, (label, task_results) in enumerate(episodes[task].items()):
            fractions = [fmean(item in each.milestones for each in task_results) for item in items[task]]
            (handles[label],) = axes.plot(fractions, fillstyle="none", **_get_line_style(index))
        axes.set_xticks(range(len(items[task])), items[task], rotation=40, ha="right", rotation_mode="anchor")
        axes.set(title=task, ylabel="Episodes that held it", ylim=(-0.04, 1.04))
    return handles


def _merge_milestones(result: Result) -> Result:
    """Return `result` with the members of each of `_MERGED_TAGS` as one milestone."""
    milestones: dict[str, int] = {}
    for item, tick in sorted(result.milestones.items(), key=itemgetter(1)):
        milestones.setdefault(next((tag[1:] for tag in _MERGED_TAGS if item in expand_tag(tag)), item), tick)
    return result.model_copy(update={"milestones": milestones})


def _select_milestones(results: Sequence[Result]) -> list[str]:
    """Return the items that every success gained, or else the most common ones, earliest first."""
    successes = [result for result in results if result.outcome == "success" and result.milestones]
    counts = Counter(
        item for each in successes or results for item, tick in each.milestones.items() if tick > 1
    )
    items = [item for item, count in counts.most_common(_MAX_MILESTONES) if count >= len(successes)]
    return sorted(
        items, key=lambda item: median(each.milestones[item] for each in results if item in each.milestones)
    )


def _plot_cost(figure: Figure, shared: SharedEpisodes) -> dict[str, Line2D]:
    """The cost is in dollars if every price is known and some is positive, and otherwise in seconds."""
    costs = [summary.cost_usd for summary in shared.overall.values()]
    axes, handles, uses_dollars = figure.subplots(), {}, None not in costs and any(costs)
    for index, (label, summary) in enumerate(shared.overall.items()):
        cost, style = (summary.cost_usd or 0) if uses_dollars else summary.seconds, _get_line_style(index)
        axes.plot([cost, cost], summary.interval, color=style["color"], linewidth=1)
        (handles[label],) = axes.plot([cost], [summary.rate], style["marker"], color=style["color"])
    axes.update_datalim([(0, 0)])
    unit = "Dollars" if uses_dollars else "Seconds"
    axes.set(xlabel=f"{unit} per episode", ylabel="Success rate, with 95% interval", ylim=(-0.02, 1.02))
    return handles
