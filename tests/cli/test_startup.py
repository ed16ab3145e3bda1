import gc

import pytest
from support.eval_parts import FLAGS

from rocket_agent import Action
from rocket_agent.cli import main

collector_states = []


class CollectorProbePolicy:
    def __init__(self):
        collector_states.append(gc.isenabled())

    def reset(self, seed): ...

    def act(self, frame, mask, interaction):
        collector_states.append(gc.isenabled())
        return Action()


def test_collector_is_disabled_while_loading_and_enabled_during_episode(tmp_path):
    (task := tmp_path / "task.yaml").write_text("steps: {walk: {interact: approach, target: stick}}")
    flags = f"--policy={__name__}:CollectorProbePolicy", "--max-ticks=4", f"--out={tmp_path / 'run'}"
    with pytest.raises(SystemExit):
        main(["run", str(task), *FLAGS, *flags, "--no-video"])
    assert (collector_states[0], collector_states[-1]) == (False, True)
    assert (gc.isenabled(), gc.get_freeze_count()) == (True, 0)


def test_collector_is_restored_after_invalid_input():
    with pytest.raises(SystemExit):
        main(["plan", " "])
    assert (gc.isenabled(), gc.get_freeze_count()) == (True, 0)
