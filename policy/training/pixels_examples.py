"""Training images for the `pixels` localizer, with labels from the world's ground truth."""

from collections.abc import Iterator
from pathlib import Path
from random import Random

import numpy as np
from numpy.typing import NDArray

from rocket_agent.game import FRAME_HEIGHT, FRAME_WIDTH, Frame, Point
from rocket_agent.policy.training.pixels_scenes import PointingScene
from rocket_agent.policy.training.random_textures import RandomTextures
from rocket_agent.policy.training.randomization import RenderStyle, StyleSampler, degrade_frame
from rocket_agent.policy.training.training_world import TrainingWorld
from rocket_agent.rules.survival import MONSTERS
from rocket_agent.truth import View
from rocket_agent.worlds.voxel import blocks

LABELS = (*blocks.LABELS, "unknown")
COATS = (*blocks.COLORS, "shorn")
_COMMON_TARGETS = (
    *("_ore", "_log", "lava", "obsidian", "item", "chest", "_door", "furnace", "crafting_table", "rail"),
    *blocks.ANIMALS,
    *MONSTERS,
)
# Plans query some labels far more often than others.
LABEL_WEIGHTS = np.array([3.0 if name.endswith(_COMMON_TARGETS) else 1.0 for name in LABELS])

MAP_STRIDE = 2  # pixels of a frame for each entry of its maps
ANCHOR_COUNT = 8
_MAP_SAMPLES = np.s_[1::MAP_STRIDE, 1::MAP_STRIDE]
_MAP_SHAPE = FRAME_HEIGHT // MAP_STRIDE, FRAME_WIDTH // MAP_STRIDE
EXAMPLE = np.dtype(
    [
        ("frames", "u1", (FRAME_HEIGHT, FRAME_WIDTH, 3)),
        ("labels", "u1", _MAP_SHAPE),
        ("coats", "i1", _MAP_SHAPE),  # an index into COATS, or -1 for no sheep
        ("log_distances", "f2", _MAP_SHAPE),
        ("anchors", "f4", (ANCHOR_COUNT, 2)),  # the x and y of pixels that crops should contain
        ("is_default", "?"),  # whether it has the built-in textures and the default settings
        ("is_underground", "?"),
    ],
    align=True,
)
_FRAMES_PER_SCENE = 12
_TEXTURE_REUSE = 50  # frames
_SCENES_PER_WORLD = 40
_UNDERGROUND_FRACTION = 0.42
_DISTANCE_RANGE = 0.1, 500.0  # blocks; the logarithm must be finite
_ANCHOR_STRIDE = 2  # entries of a map


def generate_examples(seed: int, resource_pack: Path | None = None) -> Iterator[np.ndarray]:
    """Yield an `EXAMPLE` array for each random scene from `seed`, mostly under `resource_pack` if given."""
    world = TrainingWorld(seed, scenes_per_world=_SCENES_PER_WORLD, has_darkness=True)
    rng, styles = world.rng, StyleSampler(world.rng, world.samples, _TEXTURE_REUSE, resource_pack)
    while True:
        world.generate_scene(_UNDERGROUND_FRACTION)
        scene, examples = PointingScene(world), np.zeros(_FRAMES_PER_SCENE, EXAMPLE)
        for index in range(_FRAMES_PER_SCENE):
            style = styles.sample_style()
            zoom = 1.0 if style.is_default else rng.choice([1, rng.uniform(0.55, 1), rng.uniform(0.55, 1.9)])
            world.set_style(style := style._replace(appearance=style.appearance._replace(zoom=zoom)))
            frame, view = world.render_frame()
            examples[index] = _create_example(world, frame, view, style)
            x, y = examples["anchors"][index, 0].astype(int).tolist()
            scene.change_view(view, (x, y), zoom)
        yield examples


def _create_example(world: TrainingWorld, frame: Frame, view: View, style: RenderStyle) -> tuple[object, ...]:
    label_map, source = np.arange(len(LABELS), dtype=np.uint8), style.appearance.atlas.source
    if isinstance(source, RandomTextures):
        label_map[[LABELS.index(name) for name in source.decoys]] = LABELS.index("unknown")
    surfaces = view.surfaces[_MAP_SAMPLES].astype(np.intp)
    labels = label_map[view.labels].take(surfaces)
    if style.overlay:
        labels[style.overlay.is_opaque[_MAP_SAMPLES]] = LABELS.index("hand")
    surface_coats = np.full(len(view.labels), -1, np.int8)
    for mob in world.simulation.mobs:
        if mob.color:
            surface_coats[view.entities == mob.id] = COATS.index("shorn" if mob.shorn else mob.color)
    apparent_distances = np.nan_to_num(view.distance(_MAP_SAMPLES) / style.appearance.zoom, copy=False)
    return (
        frame if style.is_default else degrade_frame(frame, world.rng),
        labels,
        surface_coats.take(surfaces),
        np.log(apparent_distances.clip(*_DISTANCE_RANGE), dtype=np.float32),
        _sample_anchors(labels, world.rng),
        style.is_default,
        world.scene_generator.underground,
    )


def _sample_anchors(labels: NDArray[np.uint8], rng: Random) -> list[Point]:
    """Return `ANCHOR_COUNT` pixels of the frame, with a bias toward small and often queried `labels`."""
    coarse = labels[::_ANCHOR_STRIDE, ::_ANCHOR_STRIDE].copy()
    areas = np.bincount(coarse.ravel(), minlength=len(LABELS))
    weights = (areas > 0) * LABEL_WEIGHTS**2 / np.sqrt(areas + 200)
    weights[[LABELS.index("sky"), LABELS.index("hand")]] *= 0.3
    anchors = []
    for label in rng.choices(range(len(LABELS)), weights.tolist(), k=ANCHOR_COUNT):
        row, column = divmod(int(rng.choice(np.flatnonzero(coarse == label).data)), coarse.shape[1])
        anchors.append((1 + MAP_STRIDE * _ANCHOR_STRIDE * column, 1 + MAP_STRIDE * _ANCHOR_STRIDE * row))
    return anchors
