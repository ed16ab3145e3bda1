"""The protocol of a SAM-2 implementation, and the bounded memory bank of one object."""

from collections import deque
from typing import NamedTuple, Protocol

from torch import Tensor

MAX_POINTER_AGE = 15  # the number of recent frames whose object pointers are attended to


class Features(NamedTuple):
    """Image feature maps at strides 4, 8 and 16, in the backend's tensor layout."""

    fine: Tensor
    middle: Tensor
    coarse: Tensor


class Prompt(NamedTuple):
    points: Tensor  # n × (x, y), in pixels of the network's input
    labels: Tensor  # 0: negative point; 1: positive point; 2 and 3: box corners


class Candidates(NamedTuple):
    """The candidate masks for one object."""

    logits: Tensor  # n × height × width, at stride 4
    predicted_iou: Tensor  # one for each mask
    pointers: Tensor  # n × 256: the object pointer of each mask
    visible: bool


class Memory(NamedTuple):
    """The memory bank's entry for one frame."""

    features: Tensor  # a map at stride 16
    pointer: Tensor


class MemoryBank:
    """The memories of the prompted frame and of `length` recent key frames. Ages count key frames."""

    def __init__(self, prompted: Memory, length: int) -> None:
        self.prompted = prompted
        self.prompted_age = 1
        self.recent_features: deque[Tensor] = deque(maxlen=length)  # newest first
        self.pointers: deque[Tensor] = deque(maxlen=MAX_POINTER_AGE)

    def add_memory(self, memory: Memory) -> None:
        """Store `memory` as the newest key frame, discarding the oldest if the bank is full."""
        self.recent_features.appendleft(memory.features)
        self.pointers.appendleft(memory.pointer)
        self.prompted_age += 1


class Backend(Protocol):
    def encode_image(self, pixels: Tensor) -> Features:
        """Encode a normalised height × width × 3 image."""

    def segment(self, features: Features, prompt: Prompt) -> Candidates:
        """Segment the prompted object: three candidates for a single point, and one for any other prompt."""

    def propagate_mask(self, features: Features, bank: MemoryBank) -> Candidates:
        """Segment the object that `bank` holds."""

    def encode_memory(self, features: Features, mask: Tensor, visible: bool) -> Tensor:
        """Return the memory features of an image and `mask`, which holds probabilities at the input size."""
