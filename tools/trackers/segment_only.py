"""The `none` tracker, for the paper's ablation."""

from rocket_agent.game import Frame, Mask
from rocket_agent.tools.trackers.sam2 import Sam2Tracker


class SegmentOnlyTracker(Sam2Tracker):
    """Segments each prompted frame with SAM-2, and returns no mask for the frames between prompts."""

    def track(self, frame: Frame) -> Mask | None:
        return None
