"""Random articulated creatures. They are drawn but not simulated, and vary far more than the world's mobs."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rocket_agent.policy.training.tracker.textures import SKIN_COUNT, SKIN_PARTS, get_extra_texture_index
from rocket_agent.worlds.voxel.graphics.quads import (
    build_box,
    build_rotation_matrix,
    concatenate_quads,
    transform_quads,
)

_UNIT_CUBE = build_box((-0.5, -0.5, -0.5, 0.5, 0.5, 0.5), ["stone"] * 6, stretch=True)


class _BodyPart(NamedTuple):
    quads: np.ndarray  # relative to the joint
    joint: NDArray[np.float64]
    swing_axis: int = 0
    swing_degrees: float = 0.0
    phase: float = 0.0


def _make_cuboid(size: tuple[float, ...], centre: tuple[float, ...], texture: int) -> np.ndarray:
    quads = transform_quads(_UNIT_CUBE, np.diag(size), centre)
    quads["texture"], quads["side"] = texture, -1
    return quads


class Species:
    """A body, a head, and one to four pairs of limbs, in a random skin."""

    def __init__(self, rng: np.random.Generator) -> None:
        skin_index = int(rng.integers(SKIN_COUNT))
        skin, limb_skin, face = (get_extra_texture_index(part, skin_index) for part in SKIN_PARTS)
        limb_pairs = rng.choice([1, 2, 2, 3, 4, 4])
        is_splayed = limb_pairs > 2 or rng.random() < 0.1
        width, height, length = rng.uniform((0.35, 0.35, 0.5), (0.8, 0.7, 1.2))
        if limb_pairs == 1:
            height, length = 1.3 * height, 0.3 * length
        thickness, limb_length = rng.uniform(0.09, 0.25), rng.uniform(0.25, 0.85)
        if is_splayed:
            thickness, limb_length = rng.uniform(0.08, 0.17), rng.uniform(0.6, 1.1)
        hip = limb_length * (0.5 if is_splayed else 1)
        self.centre_height = centre = hip + (0 if is_splayed else height / 2)
        body_length = length * (0.7 if is_splayed else 1)
        body = [_make_cuboid((width, height, body_length), (0, 0, (body_length - length)), skin)]
        if is_splayed or rng.random() < 0.3:
            body.append(_make_cuboid((0.6 * width, 0.7 * height, 1.1 * length), (0, 0, 0), skin))
        self._parts = [_BodyPart(concatenate_quads(body), np.array([0, centre, 0]))]

        side = rng.uniform(0.3, 0.6)
        head = _make_cuboid(
            (side, side, side), (0, 0, side / 2 * (limb_pairs > 1)), rng.choice([skin, limb_skin])
        )
        head["texture"][0] = face
        neck = (height + side) / 2 if limb_pairs == 1 else rng.uniform(0, 0.05 if is_splayed else 0.4)
        self._parts.append(
            _BodyPart(head, np.array([0, centre + neck, 0.45 * length * (limb_pairs > 1)]), 1, 20)
        )

        limb = _make_cuboid((thickness, limb_length, thickness), (0, -limb_length / 2, 0), limb_skin)
        splay = rng.uniform(45, 70)
        for index, position in enumerate(np.linspace(-1, 1, limb_pairs) * (limb_pairs > 1)):
            for sign in (-1, 1):
                phase = math.pi * (index + (sign > 0))
                if is_splayed:
                    matrix = build_rotation_matrix(2, sign * splay) @ build_rotation_matrix(
                        1, sign * 45 * position
                    )
                    joint = np.array([sign * 0.25 * width, hip, 0.15 * length * (position + 1)])
                    self._parts.append(
                        _BodyPart(transform_quads(limb, matrix, (0, 0, 0)), joint, 1, 18, phase)
                    )
                else:
                    joint = np.array([sign * (width - thickness) / 2, hip, 0.4 * length * position])
                    self._parts.append(_BodyPart(limb, joint, 0, 35, phase))
        if limb_pairs == 1:
            arm = transform_quads(limb, build_rotation_matrix(0, rng.choice([0, -90])), (0, 0, 0))
            for sign in (-1, 1):
                self._parts.append(
                    _BodyPart(arm, np.array([sign * (width + thickness) / 2, hip + height, 0]), 0, 20, sign)
                )

    def make_quads(self, gait_phase: float) -> np.ndarray:
        """Return the model at the origin, facing +z, at `gait_phase` radians of its walk cycle."""
        return concatenate_quads(
            [
                transform_quads(
                    quads, build_rotation_matrix(axis, degrees * math.sin(gait_phase + phase)), joint
                )
                for quads, joint, axis, degrees, phase in self._parts
            ]
        )


class Creature:
    """One individual, which wanders around `home`, leaps, flashes red and may die."""

    def __init__(
        self, rng: np.random.Generator, species: Species, entity_id: int, home: NDArray[np.float64]
    ) -> None:
        self._rng, self._species, self.entity_id, self.home = rng, species, entity_id, home
        self.position, self._velocity = home + rng.normal(0, 1, 3) * (1, 0, 1), np.zeros(3)
        self._speed, self._leap_probability = rng.choice([0, 0.02, 0.05, 0.08]), rng.choice([0, 0.03, 0.1])
        self._yaw, self._gait_phase = rng.uniform(-180, 180), rng.uniform(0, 2 * math.pi)
        self.hurt_ticks = self._death_ticks = 0

    @property
    def centre(self) -> NDArray[np.float64]:
        return self.position + np.array([0, self._species.centre_height, 0])

    @property
    def is_visible(self) -> bool:
        return self._death_ticks < 20

    def advance_tick(self, ground_height: float) -> None:
        """Advance by one game tick, above ground at `ground_height`."""
        rng, velocity = self._rng, self._velocity
        pull = 0.15 * (self.home - self.position).clip(-4, 4) + rng.normal(0, 1, 3)
        velocity[::2] = 0.88 * velocity[::2] + self._speed * pull[::2]
        velocity[1] -= 0.08
        if self.position[1] + velocity[1] <= ground_height:
            velocity[1] = min(ground_height - self.position[1], 0.3) + 0.4 * (
                rng.random() < self._leap_probability
            )
        self.position = self.position + velocity
        speed = math.hypot(*velocity[::2])
        turn = (math.degrees(math.atan2(-velocity[0], velocity[2])) - self._yaw + 180) % 360 - 180
        self._yaw += min(speed, 0.15) * turn
        self._gait_phase += min(5 * speed, 0.7)
        self.hurt_ticks = max(self.hurt_ticks - 1, 0)
        if self._speed and not self.hurt_ticks and rng.random() < 0.04:
            self.hurt_ticks = 10
            velocity += rng.normal(0, 0.2, 3)
            self._death_ticks += rng.random() < 0.12
        if self._death_ticks:
            self._death_ticks, self.hurt_ticks = self._death_ticks + 1, 10

    def make_quads(self) -> np.ndarray:
        """Return the creature's quads in world coordinates."""
        matrix = build_rotation_matrix(2, min(9 * self._death_ticks, 90)) @ build_rotation_matrix(
            1, self._yaw
        )
        quads = transform_quads(self._species.make_quads(self._gait_phase), matrix, self.position)
        quads["entity"] = self.entity_id
        return quads
