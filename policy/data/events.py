"""Detecting interaction events in a recording, and the last frame with each target at the crosshair."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from rocket_agent.game import Action, Interaction, Pose
from rocket_agent.policy.data.contractor_format import Line, parse_actions
from rocket_agent.policy.data.relabel_config import RelabelConfig
from rocket_agent.rules import BLOCKS
from rocket_agent.spatial import camera

MAX_EXTRA_DELAY = 7  # ticks by which a loaded server's statistics exceed the recording's delay
MIN_SELECTION_TICKS = 10  # a slot selected for fewer ticks was only scrolled past
MAX_HEADING_ERROR = 45.0  # degrees between the view and the direction of travel, for an approach
MAX_STEP_DISTANCE = 4.0  # blocks per tick; more indicates a respawn

# Statistics by prefix, in priority order: of those that increase together, the first names the event. So
# the `use_item` of a pickaxe or sword, which accompanies each block or hit, is not a separate event.
_STATISTICS = {
    "kill_entity:": Interaction.HUNT,
    "custom:damage_dealt": Interaction.HUNT,
    "mine_block:": Interaction.MINE,
    "craft_item:": Interaction.CRAFT,
    "custom:interact_with_": Interaction.USE,
    "custom:open_": Interaction.USE,
    "custom:talked_to_villager": Interaction.USE,
    "custom:sleep_in_bed": Interaction.USE,
    "use_item:": Interaction.USE,
}


class Event(NamedTuple):
    """An interaction. Its label spans the ticks `start` to `tick`, and the frame at `tick` is prompted."""

    start: int
    tick: int
    interaction: Interaction
    name: str

    @property
    def mined_block(self) -> str | None:
        return self.name.partition(":")[2] if self.interaction is Interaction.MINE else None

    @property
    def is_incidental(self) -> bool:
        """Whether the event is often a side effect: a hotbar switch, or breaking a plant or leaves."""
        if (block := self.mined_block) is None:
            return self.interaction is Interaction.SWITCH
        return block.endswith("_leaves") or (block in BLOCKS and BLOCKS[block].hardness == 0)


class _Tick(NamedTuple):
    action: Action
    screen_open: bool
    slot: int | None
    pose: Pose | None
    increased_stats: list[str]  # the statistics that are higher than in the line before
    statistics_delay: int


def find_events(lines: Iterable[Line], config: RelabelConfig) -> list[Event]:
    """Return the events of `lines` in order. They do not overlap, and each has at most `config.back` ticks.

    Ticks outside all other events form an approach if the player travels `config.distance` in them.
    """
    ticks = list(_parse_ticks(lines))
    by_tick = {event.tick: event for event in (*_find_switch_events(ticks), *_find_statistic_events(ticks))}
    events: list[Event] = []
    unassigned = 0  # the first tick after the last event
    for event in _drop_incidental_events(sorted(by_tick.values()), config.back):
        start = max(unassigned, event.tick + 1 - config.back)
        events += [
            *_find_approach_events(ticks, range(unassigned, start), config),
            event._replace(start=start),
        ]
        unassigned = event.tick + 1
    return events + _find_approach_events(ticks, range(unassigned, len(ticks)), config)


def _parse_ticks(lines: Iterable[Line]) -> Iterator[_Tick]:
    previous: Mapping[str, int] | None = None  # the first statistics are only a baseline
    for line, action in parse_actions(lines):
        increased_stats = []
        if line.stats is not None:
            if previous is not None:
                increased_stats = [key for key, count in line.stats.items() if count > previous.get(key, 0)]
            previous = {**(previous or {}), **line.stats}
        names = [key.replace("minecraft.", "") for key in increased_stats]
        yield _Tick(action, line.is_gui_open, line.hotbar, line.pose, names, line.statistics_delay)


def _find_statistic_events(ticks: Sequence[_Tick]) -> Iterator[Event]:
    for report_tick, tick in enumerate(ticks):
        candidates = (
            (name, interaction)
            for prefix, interaction in _STATISTICS.items()
            for name in tick.increased_stats
            if name.startswith(prefix)
        )
        if found := next(candidates, None):
            name, interaction = found
            if (click := _find_click_tick(ticks, report_tick, interaction)) is not None:
                yield Event(click, click, interaction, name)


def _find_click_tick(ticks: Sequence[_Tick], report_tick: int, interaction: Interaction) -> int | None:
    """Return the tick whose button press caused the statistic at `report_tick`.

    The result is None if no press did, as when a mob burns to death. The delay may vary, so the earliest
    candidate is chosen: its frame still shows the target.
    """

    def is_pressed(tick: int) -> bool:
        if tick < 0 or ticks[tick].screen_open != (interaction is Interaction.CRAFT):
            return False
        action = ticks[tick].action
        if interaction is Interaction.CRAFT:
            return action.attack or action.use or action.hotbar is not None
        return action.use if interaction is Interaction.USE else action.attack

    typical_ticks = range(report_tick - 1 - ticks[report_tick].statistics_delay, report_tick)
    pressed = [tick for tick in typical_ticks if is_pressed(tick) and not is_pressed(tick - 1)]
    held = [tick for tick in typical_ticks if is_pressed(tick)]
    late = [
        tick
        for tick in reversed(range(typical_ticks.start - MAX_EXTRA_DELAY, typical_ticks.start))
        if is_pressed(tick)
    ]
    # Mining needs a held button. The other interactions need a new press.
    return next(iter([*held, *late] if interaction is Interaction.MINE else [*pressed, *held, *late]), None)


def _find_switch_events(ticks: Sequence[_Tick]) -> Iterator[Event]:
    changes = [
        index
        for index, (previous, tick) in enumerate(pairwise(ticks), 1)
        if None not in (previous.slot, tick.slot) and previous.slot != tick.slot
    ]
    for index, next_index in pairwise([*changes, len(ticks) + MIN_SELECTION_TICKS]):
        if next_index - index >= MIN_SELECTION_TICKS:
            yield Event(index, index, Interaction.SWITCH, f"hotbar:{ticks[index].slot}")


def _drop_incidental_events(events: Sequence[Event], back: int) -> list[Event]:
    """Return `events` without incidental ones less than `back` ticks before another, whose label they cut."""
    retained, next_event_tick = [], math.inf
    for event in reversed(events):
        if not event.is_incidental:
            next_event_tick = event.tick
        elif next_event_tick - event.tick < back:
            continue
        retained.append(event)
    return retained[::-1]


def _find_approach_events(ticks: Sequence[_Tick], unassigned: range, config: RelabelConfig) -> list[Event]:
    found, last = [], unassigned.stop - 1
    while last > unassigned.start:
        start = max(unassigned.start, last + 1 - config.back)
        if _is_approach(ticks[start : last + 1], config.distance):
            found.append(Event(start, last, Interaction.APPROACH, "travel"))
            last = start
        last -= 1
    return found[::-1]


def _is_approach(ticks: Sequence[_Tick], distance: float) -> bool:
    """Return whether the player moved `distance` blocks toward the last frame's view and is not attacking."""
    poses = [tick.pose for tick in ticks if tick.pose]
    if not poses or ticks[-1].screen_open or ticks[-1].action.attack:
        return False
    first, last = poses[0], poses[-1]
    return (
        math.hypot(last.x - first.x, last.z - first.z) >= distance
        and abs(camera.wrap_degrees(camera.compute_bearing(first, last.position)[1] - last.yaw))
        <= MAX_HEADING_ERROR
        and all(
            math.dist(pose.position, next_pose.position) <= MAX_STEP_DISTANCE
            for pose, next_pose in pairwise(poses)
        )
    )
