"""The `sam2` tracker."""

from rocket_agent.tools.trackers.sam2.config import HUB_IDS
from rocket_agent.tools.trackers.sam2.tracker import Sam2Tracker

__all__ = ["HUB_IDS", "Sam2Tracker"]
