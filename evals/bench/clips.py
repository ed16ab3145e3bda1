"""Input clips for the benchmarks, each with its reference masks."""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple
from zipfile import BadZipFile

import numpy as np
from pydantic import BaseModel, NonNegativeInt, TypeAdapter, ValidationError

from rocket_agent.errors import InputError
from rocket_agent.game import Box, Frame, Interaction, Mask
from rocket_agent.parts import Cue
from rocket_agent.policy.teacher import Teacher
from rocket_agent.runs.files import format_validation_error
from rocket_agent.runs.video import read_frames
from rocket_agent.scene import Scene
from rocket_agent.tools.localizers.oracle import OracleLocalizer
from rocket_agent.tools.trackers.masks import get_bounding_box
from rocket_agent.tools.trackers.oracle import OracleTracker
from rocket_agent.worlds.voxel.world import VoxelWorld

VOXEL_FRAMES = 16
_GRASS_FIELD = ("/fill ~-8 ~-1 ~-2 ~8 ~-1 ~9 grass_block", "/fill ~-8 ~ ~-2 ~8 ~6 ~9 air")
_TARGETS: dict[str, tuple[Interaction, *tuple[str, ...]]] = {
    "oak log": (Interaction.MINE, "/fill ~3 ~ ~6 ~3 ~3 ~6 oak_log", "/fill ~1 ~4 ~4 ~5 ~5 ~8 oak_leaves"),
    "cow": (Interaction.HUNT, "/summon cow ~-3 ~ ~6"),
    "sheep": (Interaction.HUNT, "/summon sheep ~2 ~ ~4", "/summon sheep ~4 ~ ~7"),
    "iron ore": (Interaction.MINE, "/fill ~-6 ~ ~6 ~1 ~3 ~7 stone", "/setblock ~-3 ~1 ~6 iron_ore"),
}


class Clip(NamedTuple):
    name: str
    frames: Sequence[Frame]
    box: Box  # the prompt, on the first frame
    masks: Sequence[Mask | None]


def generate_voxel_clips() -> Iterator[Clip]:
    """Yield clips of the teacher approaching a few targets, with ground-truth masks."""
    world, localizer, oracle, teacher = VoxelWorld(), OracleLocalizer(), OracleTracker(), Teacher()
    for seed, (target, (interaction, *commands)) in enumerate(_TARGETS.items()):
        frames = [world.reset(seed, Scene(biome="plains", commands=(*_GRASS_FIELD, *commands))).frame]
        for part in (localizer, oracle, teacher):
            part.attach(world)
        teacher.reset(seed)
        first = oracle.start(frames[0], Cue(points=(localizer.locate(frames[0], target)[0],)))
        assert first is not None
        masks: list[Mask | None] = [first]
        while len(frames) < VOXEL_FRAMES:
            frames.append(world.step(teacher.act(frames[-1], masks[-1], interaction)).frame)
            masks.append(oracle.track(frames[-1]))
        yield Clip(target, frames, get_bounding_box(first), masks)


class _TrackEntry(BaseModel):
    clip: str
    start: NonNegativeInt = 0
    box: Box


def load_footage_clips(directory: Path) -> Iterator[Clip]:
    """Yield the tracks in `directory`'s tracks.json, with `masks` from NAME.npz, or raise `InputError`."""
    index_path = directory / "tracks.json"
    try:
        tracks = TypeAdapter(dict[str, _TrackEntry]).validate_json(index_path.read_text(encoding="utf-8-sig"))
    except ValidationError as error:
        raise InputError(f"{index_path} is not valid: {format_validation_error(error)}.") from None
    except (OSError, UnicodeError) as error:
        raise InputError(f"Cannot read {index_path}: {error}") from None
    for name, track in tracks.items():
        try:
            masks = np.load(directory / f"{name}.npz")["masks"].astype(bool)
        except (OSError, ValueError, KeyError, EOFError, BadZipFile) as error:
            raise InputError(f"Cannot read the masks in {directory / name}.npz: {error}") from None
        frames = list(islice(read_frames(directory / track.clip, track.start), len(masks)))
        if not frames or masks.shape != (len(frames), *frames[0].shape[:2]):
            raise InputError(f"The masks of {name}, of shape {masks.shape}, do not match {track.clip}.")
        yield Clip(name, frames, track.box, list(masks))
