"""Bounds on the coordinates of slash commands, computed without a world."""

import math
import re
from collections.abc import Sequence
from typing import TypeAlias

Interval: TypeAlias = tuple[float, float]
Extent: TypeAlias = Sequence[Interval]  # the range of possible values on each axis

MAX_FILL_VOLUME = 32_768  # Minecraft's limit
_COORDINATE = r"\s+((?:[~^]|(?=[-+.\d]))(?:[-+]?(?:\d{1,12}(?:\.\d*)?|\.\d+))?)(?!\S)"
_PREFIX = r"\s*/?(?:execute\s+(?:(?:as|at)\s+@[spar]\s+)*run\s+)*"
_FILL = re.compile(rf"{_PREFIX}fill{_COORDINATE * 6}", re.IGNORECASE)
_SINGLE_CELL = re.compile(rf"{_PREFIX}(?:setblock|setworldspawn){_COORDINATE * 3}", re.IGNORECASE)
_TELEPORT = re.compile(rf"{_PREFIX}(?:tp|teleport)(?:\s+@[spar])?{_COORDINATE * 3}", re.IGNORECASE)


def explain_oversized_fill(command: str) -> str | None:
    """Return an error message if `command` is a fill that exceeds the limit wherever the player stands."""
    if not (match := _FILL.match(command)):
        return None
    volume = math.prod(
        int(abs(_parse_offset(first) - _parse_offset(second))) + 1
        for first, second in zip(match.groups()[:3], match.groups()[3:], strict=True)
        # The size of any other pair depends on the player's pose, and is at least 1.
        if "^" not in first + second and first.startswith("~") == second.startswith("~")
    )
    if volume <= MAX_FILL_VOLUME:
        return None
    return f"A fill may cover at most {MAX_FILL_VOLUME:,} blocks, and this one covers {volume:,}."


def get_addressed_extents(command: str, player_extent: Extent) -> list[Extent]:
    """Return the extent of each position that `command` addresses, for a player within `player_extent`."""
    match = _FILL.match(command) or _SINGLE_CELL.match(command) or _TELEPORT.match(command)
    coordinates = match.groups() if match else ()
    return [
        _resolve_coordinates(coordinates[index : index + 3], player_extent)
        for index in range(0, len(coordinates), 3)
    ]


def get_player_extent(command: str, player_extent: Extent) -> Extent:
    """Return where a player within `player_extent` may be after `command`."""
    match = _TELEPORT.match(command)
    return _resolve_coordinates(match.groups(), player_extent) if match else player_extent


def _parse_offset(coordinate: str) -> float:
    return float(coordinate.lstrip("~^") or 0)


def _resolve_coordinates(coordinates: Sequence[str], player_extent: Extent) -> Extent:
    offsets = [_parse_offset(coordinate) for coordinate in coordinates]
    if coordinates[0].startswith("^"):
        distance = math.hypot(*offsets)
        return [(low - distance, high + distance) for low, high in player_extent]
    return [
        (low + offset, high + offset) if coordinate.startswith("~") else (offset, offset)
        for coordinate, offset, (low, high) in zip(coordinates, offsets, player_extent, strict=True)
    ]
