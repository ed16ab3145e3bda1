"""Training episodes for both small policies, labelled by the teacher and played by it or by a student."""

from collections.abc import Iterator
from pathlib import Path
from random import Random

import numpy as np

from rocket_agent.game import FRAME_WIDTH, Action, Mask
from rocket_agent.parts import Policy
from rocket_agent.policy.actions import encode
from rocket_agent.policy.config import CONFIG_FILE, INTERACTION_IDS, MINI
from rocket_agent.policy.rocket import Rocket1Mini
from rocket_agent.policy.rocket2 import Rocket2Mini
from rocket_agent.policy.training.demonstrations import DemonstrationGenerator
from rocket_agent.policy.training.prompt_sampler import WAYPOINT
from rocket_agent.policy.training.randomization import StyleSampler
from rocket_agent.policy.training.training_world import TrainingWorld

ROCKET2_SUBDIRECTORY = "rocket2-mini"  # of the checkpoint of `rocket1-mini`
_WIDTH, _HEIGHT = MINI.input_size
TICK = np.dtype(
    [
        ("frames", "u1", (_HEIGHT, _WIDTH, 3)),
        # Packed bits: the mask with a tracker's errors, and the exact one.
        *((name, "u1", (_HEIGHT, _WIDTH // 8)) for name in ("masks", "target_masks")),
        *((name, "i8") for name in ("interactions", "buttons", "camera")),
        *((name, "i8") for name in ("previous_buttons", "previous_camera")),  # as executed
        ("ages", "i8"),  # ticks since the start of the episode
        ("is_waypoint", "?"),
    ],
    align=True,
)
_PLAYER_WEIGHTS = {None: 0.3, Rocket1Mini: 0.4, Rocket2Mini: 0.3}  # of worlds; None is the teacher
_TEXTURE_REUSE = 40  # episodes
_MIN_CHUNK_TICKS = 64


def generate_episodes(
    seed: int, student_directory: Path | None, resource_pack: Path | None = None
) -> Iterator[np.ndarray]:
    """Yield `TICK` arrays of whole episodes, in random scenes from `seed`.

    Args:
        seed: Determines the scenes.
        student_directory: The checkpoints, read again for each world. Without any, the teacher acts.
        resource_pack: A pack to render most episodes with.
    """
    world, rng = TrainingWorld(seed, FRAME_WIDTH // _WIDTH, has_darkness=True), Random(seed + 1)
    styles = StyleSampler(rng, world.samples, _TEXTURE_REUSE, resource_pack)
    rows: list[tuple[object, ...]] = []
    while True:
        student = _sample_student(student_directory, rng) if student_directory else None
        for episode in DemonstrationGenerator(world, student, styles).generate_world_episodes():
            rows += [
                (
                    tick.observation.frame,
                    _pack_mask(tick.mask),
                    _pack_mask(tick.true_mask),
                    INTERACTION_IDS[tick.interaction],
                    *tick.correction,
                    *encode(episode[age - 1].action if age else Action()),
                    age,
                    tick.target == WAYPOINT,
                )
                for age, tick in enumerate(episode)
            ]
            if len(rows) >= _MIN_CHUNK_TICKS:
                yield np.array(rows, TICK)
                rows = []


def _sample_student(directory: Path, rng: Random) -> Policy | None:
    [policy_class] = rng.choices(list(_PLAYER_WEIGHTS), list(_PLAYER_WEIGHTS.values()))
    checkpoint = directory / ROCKET2_SUBDIRECTORY if policy_class is Rocket2Mini else directory
    return policy_class(checkpoint) if policy_class and (checkpoint / CONFIG_FILE).exists() else None


def _pack_mask(mask: Mask | None) -> np.ndarray | int:
    return 0 if mask is None else np.packbits(mask, axis=1)
