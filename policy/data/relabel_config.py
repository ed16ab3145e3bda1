"""The parameters of relabelling that the paper does not specify."""

from dataclasses import dataclass

from rocket_agent.errors import InputError


@dataclass(frozen=True)
class RelabelConfig:
    back: int = 20  # the paper's k: the maximum number of frames in a label
    # The paper's fixed central box, as a fraction of the frame's height. None fits a box to each event.
    box: float | None = None
    distance: float = 3.0  # blocks to be travelled within one label, for an approach

    def __post_init__(self) -> None:
        if self.box is not None and not 0 <= self.box <= 1:
            raise InputError(f"box must be a fraction of the frame height, from 0 to 1, not {self.box:g}.")
        if not 0 < self.distance <= 1000:
            raise InputError(f"distance must be above 0 and at most 1,000 blocks, not {self.distance:g}.")
