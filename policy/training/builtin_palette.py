"""Rewrites the palette by which `pixels` recognizes the built-in textures. Run it after they change."""

from collections.abc import Iterator

from rocket_agent.game import Frame
from rocket_agent.policy.training.training_world import TrainingWorld
from rocket_agent.tools.localizers.palette import BUILTIN_PALETTE, write_palette


def generate_builtin_frames(seed: int, scene_count: int) -> Iterator[Frame]:
    """Yield two frames with the default appearance for each of `scene_count` random scenes from `seed`."""
    world = TrainingWorld(seed, scenes_per_world=6, has_darkness=True)
    for _ in range(scene_count):
        world.generate_scene()
        for _ in range(2):
            yield world.render_frame()[0]
            world.randomize_view()


if __name__ == "__main__":
    write_palette(generate_builtin_frames(0, 300), BUILTIN_PALETTE)
