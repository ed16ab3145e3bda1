"""The default stack, in an unmodified scene and without ground truth."""

from rocket_agent import Agent
from rocket_agent.runs.video import read_frames


def test_default_stack_crafts_wooden_pickaxe_and_records_video(tmp_path):
    result = Agent().run("a Wooden Pickaxe", seed=0, max_ticks=3600, out=tmp_path)
    assert (result.outcome, result.privileged) == ("success", False)
    assert result.inventory["wooden_pickaxe"] == 1
    assert result.tracker_frames > 0
    assert sum(1 for _ in read_frames(tmp_path / "video.mp4")) == result.ticks + 1
