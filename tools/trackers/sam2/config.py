"""The tracker's options."""

from dataclasses import dataclass

from rocket_agent.errors import InputError

HUB_IDS = {size: f"facebook/sam2.1-hiera-{size}" for size in ("tiny", "small", "base-plus", "large")}
FAST_MODEL = "fast"  # the name of SAM 2.1 tiny with FAST_CONFIG
DISTILLED_MODEL = "distilled"  # the name of the shipped weights
INPUT_SIZES = range(64, 2049, 32)
MAX_MEMORY = 6  # SAM-2 was trained with the prompted frame and this many recent frames in memory


@dataclass(frozen=True)
class TrackerConfig:
    """The options that trade accuracy for speed. The defaults are SAM-2 as published."""

    width: int = 1024
    height: int = 1024
    memory: int = MAX_MEMORY
    every: int = 1
    close_up: int = 0

    def __post_init__(self) -> None:
        if self.width not in INPUT_SIZES or self.height not in INPUT_SIZES:
            raise InputError(
                f"The tracker's width and height must be multiples of {INPUT_SIZES.step} "
                f"from {INPUT_SIZES[0]} to {INPUT_SIZES[-1]}, not {self.width} and {self.height}."
            )
        if self.close_up and self.close_up not in INPUT_SIZES:
            raise InputError(f"The tracker's close_up must be 0 or a valid width, not {self.close_up}.")
        if not 0 <= self.memory <= MAX_MEMORY:
            raise InputError(f"The tracker's memory must be 0 to {MAX_MEMORY} frames, not {self.memory}.")
        if self.every < 1:
            raise InputError(f"The tracker's `every` must be at least 1, not {self.every}.")


FAST_CONFIG = TrackerConfig(width=384, height=224, memory=2, every=4, close_up=224)
