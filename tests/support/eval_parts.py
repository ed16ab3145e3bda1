"""Workers and parts with injectable failures, for pool and eval tests. Worker processes import this."""

import os
import random
import signal
import time
from pathlib import Path

import numpy as np

from rocket_agent.errors import InputError, ServiceError
from rocket_agent.game import Action, ItemStack, Observation, Pose

PARTS = {
    "world": "CorridorWorld",
    "localizer": "CentreTargetStub",
    "tracker": "CentreTargetStub",
    "policy": "RandomForwardPolicy",
}
FLAGS = [f"--{kind}=support.eval_parts:{name}" for kind, name in PARTS.items()]


class ScriptedWorker:
    """A job is a behaviour's name, or a path. If the path is missing, the job creates it and kills itself."""

    def __init__(self, close_marker: Path | None = None) -> None:
        self._close_marker = close_marker

    def run_job(self, job, job_context):
        print("text on standard output")
        if isinstance(job, Path) and not job.exists():
            job.write_text(str(os.getpid()))
            os.kill(os.getpid(), signal.SIGKILL)
        match job:
            case "raise":
                raise KeyError("lost")
            case "input_error":
                raise InputError("No such option.")
            case "exit":
                os._exit(7)
            case "die":
                os.kill(os.getpid(), signal.SIGKILL)
            case "hang":
                time.sleep(600)
            case "slow":
                for _ in range(30):
                    time.sleep(0.1)
                    job_context.send_heartbeat()
        return {"job": job, "pid": os.getpid(), "threads": os.environ["OMP_NUM_THREADS"]}

    def close(self) -> None:
        if self._close_marker:
            self._close_marker.touch()


def fail_to_create_worker():
    raise ServiceError("The weights are missing.")


class CorridorWorld:
    """A minimal world in which walking 10 + seed blocks forward yields a stick.

    `failure_mode` triggers on the third tick of seed 2. That tick also blocks while `block_file` exists,
    after writing the process's PID and its parent's into it.
    """

    def __init__(self, failure_mode: str = "", block_file: Path | None = None) -> None:
        self._failure_mode, self._block_file = failure_mode, block_file
        self._has_failed = False

    def reset(self, seed, scene):
        assert not self._has_failed, "a world that has failed must be replaced"
        self._seed, self._ticks, self._z = seed, 0, 0.0
        return self._build_observation()

    def step(self, action):
        self._ticks += 1
        self._z += action.forward
        if (self._seed, self._ticks) == (2, 3):
            self._inject_failure()
        return self._build_observation()

    def close(self):
        pass

    def _inject_failure(self):
        if self._block_file and self._block_file.exists():
            self._block_file.write_text(f"{os.getpid()} {os.getppid()}")
            while self._block_file.exists():
                time.sleep(0.05)
        self._has_failed = bool(self._failure_mode)
        match self._failure_mode:
            case "service":
                raise ServiceError("The simulator closed its socket.")
            case "exit":
                os._exit(9)

    def _build_observation(self):
        stick = ItemStack("stick") if self._z >= 10 + self._seed else None
        frame = np.full((360, 640, 3), 8 * int(self._z) % 256, np.uint8)
        return Observation(frame, (stick,) + (None,) * 35, stick, Pose(0.5, 64, self._z), 20, False, {})


class NodeLossWorld(CorridorWorld):
    """Hangs in its first episode where `HANGING_NODE` is set. Elsewhere it first waits for that to happen."""

    def __init__(self, marker_file: Path) -> None:
        super().__init__()
        self._marker_file = marker_file

    def reset(self, seed, scene):
        if os.environ.get("HANGING_NODE"):
            self._marker_file.touch()
        while os.environ.get("HANGING_NODE") or not self._marker_file.exists():
            time.sleep(0.05)
        return super().reset(seed, scene)


class CentreTargetStub:
    """A localizer and tracker for which the target is always straight ahead."""

    model_frames = 0

    def locate(self, frame, description):
        return [(320, 180)]

    def start(self, frame, cue):
        return self.track(frame)

    def track(self, frame):
        mask = np.zeros(frame.shape[:2], bool)
        mask[160:200, 300:340] = True
        return mask


class RandomForwardPolicy:
    """A policy that walks on the fraction `pace` of its ticks, and otherwise does nothing."""

    def __init__(self, pace: float = 0.5) -> None:
        self._pace = pace

    def reset(self, seed):
        self._rng = random.Random(seed)

    def act(self, frame, mask, interaction):
        return Action(forward=self._rng.random() < self._pace)


class SecretEchoLocalizer:
    """Repeats its secret options in a trace event and, if it `fails`, in an error. It contacts nothing."""

    def __init__(self, url, headers, accessToken, fails: bool = False):
        self._message, self._fails = f"Connecting with {accessToken} and {headers} to {url}", fails

    def begin(self, episode):
        self._episode = episode

    def locate(self, frame, description):
        self._episode.log("connection", {"message": self._message})
        if self._fails:
            raise ServiceError(self._message)
        return []
