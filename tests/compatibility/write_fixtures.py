"""Write the stored-data fixtures of a release. Run it with that release's interpreter:

python tests/compatibility/write_fixtures.py tests/compatibility/data/VERSION
"""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

from rocket_agent import Agent

PLATFORM = ["/tp @s ~ 110 ~", "/fill ~-12 ~-1 ~-12 ~12 ~-1 ~40 stone"]
LOGS = ["/setblock ~ ~1 ~3 oak_log", "/setblock ~5 ~1 ~9 oak_log", "/setblock ~-7 ~1 ~-7 oak_log"]
STICKS = {"scene": {"inventory": {"oak_log": 1}, "commands": PLATFORM}, "goal": "4 sticks", "max_ticks": 200}
APPROVAL = {
    "scene": STICKS["scene"],
    "steps": {"planks": {"obtain": "oak_planks"}, "sticks": {"obtain": "stick", "approve": "Craft sticks?"}},
}
# Its checkpoints fall in a group, a fallback, an interaction, a search, a smelt and a `go_to` step.
CHARCOAL = {
    "scene": {"inventory": {"iron_axe": 1, "furnace": 1, "coal": 1}, "commands": [*PLATFORM, *LOGS]},
    "steps": {
        "camp": {"remember": "camp"},
        "work": {
            "max_ticks": 900,
            "steps": {
                "chop": {
                    "interact": "mine",
                    "target": "log",
                    "hold": "iron_axe",
                    "until": {"mined": {"oak_log": 3}, "has": {"oak_log": 3}},
                },
                "burn": {"obtain": "diamond", "max_ticks": 2, "fallback": {"obtain": "charcoal"}},
            },
        },
        "home": {"go_to": "camp"},
        "planks": {"obtain": "oak_planks"},
    },
    "success": {"mined": {"oak_log": 3}, "has": {"charcoal": 1, "oak_planks": 1}},
}
CHOP = {
    "scene": {"inventory": {"iron_axe": 1}, "commands": [*PLATFORM, LOGS[0]]},
    "goal": "1 log",
    "max_ticks": 200,
}
TRAINING_FLAGS = ["--from", "initial-policy", "--steps", 4, "--batch", 1, "--chunk", 4, "--cpu"]


def run_command(*arguments):
    command = [sys.executable, "-m", "rocket_agent.cli", *map(str, arguments)]
    subprocess.run(command, check=True, stdin=subprocess.DEVNULL)


def write_task(path, task):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(json.dumps(task) + "\n")
    return path


def write_runs():
    agent = Agent("oracle")
    agent.run(write_task("suite/sticks.yaml", STICKS), out="finished")
    agent.run(write_task("tasks/approval.yaml", APPROVAL), out="paused", video=False)
    tick_count = agent.run(
        write_task("tasks/charcoal.yaml", CHARCOAL), out="uninterrupted", video=False
    ).ticks
    Path("uninterrupted/result.json").rename("killed-expected-result.json")
    shutil.rmtree("uninterrupted")

    def kill_near_end(tick, *_):
        if tick == tick_count - 3:
            os.kill(os.getpid(), signal.SIGKILL)

    if os.fork() == 0:
        agent.run("tasks/charcoal.yaml", out="killed", video=False, on_progress=kill_near_end)
    os.wait()


def write_eval():
    write_task("suite/diamond.yaml", {"scene": {"commands": PLATFORM}, "goal": "diamond", "max_ticks": 5})
    options = "--stack", "oracle", "--seeds", "0..1", "--workers", 1, "--no-video"
    run_command("eval", "suite", *options, "--out", "eval")


def write_recordings():
    run_command("collect", write_task("tasks/chop.yaml", CHOP), "--stack", "oracle", "--out", "recordings")
    run_command("relabel", "recordings", "--back", 6, "--workers", 1)


def write_training_directory():
    """Write a training run that was interrupted after 2 of its 4 steps, with a minimal network."""
    import torch

    from rocket_agent.cli import main
    from rocket_agent.policy.checkpoints import save_checkpoint
    from rocket_agent.policy.config import MINI
    from rocket_agent.policy.network import RocketNetwork
    from rocket_agent.policy.training import loop

    torch.manual_seed(0)
    sizes = {"width": 4, "pooling_heads": 1, "temporal_heads": 1, "temporal_blocks": 1, "memory": 4}
    save_checkpoint(RocketNetwork(MINI.model_copy(update=sizes)), "initial-policy")
    save = loop.Trainer._save

    def save_and_interrupt(trainer, learner, optimizer, step):
        save(trainer, learner, optimizer, step)
        if step == 2:
            raise KeyboardInterrupt

    loop._SAVE_SECONDS, loop.Trainer._save = 0, save_and_interrupt
    main(list(map(str, ["train", "mini", "recordings", *TRAINING_FLAGS, "--out", "training"])))


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir(parents=True)
    os.chdir(sys.argv[1])
    write_runs()
    write_eval()
    write_recordings()
    write_training_directory()
