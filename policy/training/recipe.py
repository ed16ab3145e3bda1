"""The recipes that train `pixels` and both small policies: from scratch, or further on a resource pack."""

import logging
import multiprocessing
import time
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import torch

from rocket_agent.errors import InputError
from rocket_agent.policy.checkpoints import load_checkpoint
from rocket_agent.policy.config import MINI, MINI_WEIGHTS, ROCKET2_MINI, ROCKET2_MINI_WEIGHTS
from rocket_agent.policy.network import RocketNetwork
from rocket_agent.policy.rocket2_network import Rocket2Network
from rocket_agent.policy.training.dagger import DaggerConfig, train_with_dagger
from rocket_agent.policy.training.loop import ProgressCallback, Trainer, TrainingConfig
from rocket_agent.policy.training.pixels import train_pixels_localizer
from rocket_agent.policy.training.replay_buffer import GenerationConfig
from rocket_agent.tools.localizers.vocabulary import WEIGHTS

_POLICY_WORKER_FRACTION = 2 / 3


class Recipe(NamedTuple):
    policy: DaggerConfig
    pixels: TrainingConfig
    is_fine_tuning: bool = False

    def scale_steps(self, scale: float) -> "Recipe":
        """Return this recipe with the steps of both models multiplied by `scale`."""
        policy_steps, pixels_steps = (max(round(config.steps * scale), 1) for config in self[:2])
        return self._replace(
            policy=self.policy.model_copy(update={"steps": policy_steps}),
            pixels=self.pixels.model_copy(update={"steps": pixels_steps}),
        )


RECIPES = {
    "shipped": Recipe(
        DaggerConfig(steps=40_000, rate=1.5e-3, batch=40), TrainingConfig(steps=40_000, rate=4e-3, batch=96)
    ),
    "adapt": Recipe(
        DaggerConfig(steps=1_500, rate=2e-4, batch=8),
        TrainingConfig(steps=3_000, rate=5e-4, batch=12),
        is_fine_tuning=True,
    ),
}


def train_local_models(
    trainer: Trainer,
    recipe: Recipe,
    generation: GenerationConfig,
    create_trainer: Callable[..., Trainer],
    report: ProgressCallback,
) -> tuple[Path, Path]:
    """Train the models, and return the result of `train_with_dagger` and the localizer's weights file.

    With at least two workers, the models train concurrently and share the workers.

    Args:
        trainer: Provides the output directory and the deadline.
        recipe: The hyperparameters.
        generation: The source of the examples. Each model has its own cache.
        create_trainer: Returns a trainer for a subdirectory and a `deadline`. It must be picklable.
        report: The progress callback. A concurrently trained policy does not call it.

    Raises:
        InputError: There is more than one process, or the directory was created with other settings.
    """
    if trainer.process_count > 1:
        raise InputError(f"Training both models supports one process, not {trainer.process_count}.")
    directory, deadline = trainer.directory, trainer.deadline
    trainer.initialize_directory({"policy": recipe.policy.model_dump(), "pixels": recipe.pixels.model_dump()})

    def train_localizer(generation: GenerationConfig) -> Path:
        return train_pixels_localizer(
            create_trainer(directory / "pixels", deadline=deadline),
            recipe.pixels,
            generation,
            lambda phase, *progress: report("pixels", *progress),
            WEIGHTS if recipe.is_fine_tuning else None,
        )

    arguments = create_trainer, directory / "policy", recipe
    if generation.worker_count < 2:
        halfway = deadline and (time.time() + deadline) / 2
        return _train_policy(*arguments, generation, halfway, report), train_localizer(generation)
    policy_workers = round(_POLICY_WORKER_FRACTION * generation.worker_count)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        policy = executor.submit(
            _train_policy, *arguments, generation._replace(worker_count=policy_workers), deadline
        )
        policy.add_done_callback(_log_failure)
        weights = train_localizer(generation._replace(worker_count=generation.worker_count - policy_workers))
        return policy.result(), weights


def _log_failure(policy: Future[Path]) -> None:
    if error := policy.exception():
        logging.getLogger(__name__).error("The policy failed. The localizer continues.", exc_info=error)


def _train_policy(
    create_trainer: Callable[..., Trainer],
    directory: Path,
    recipe: Recipe,
    generation: GenerationConfig,
    deadline: float | None,
    report: ProgressCallback = lambda *progress: None,
) -> Path:
    torch.manual_seed(recipe.policy.seed)
    if recipe.is_fine_tuning:
        rocket1 = load_checkpoint(MINI_WEIGHTS, RocketNetwork)
        rocket2 = load_checkpoint(ROCKET2_MINI_WEIGHTS, Rocket2Network)
    else:
        rocket1, rocket2 = RocketNetwork(MINI), Rocket2Network(ROCKET2_MINI)
    return train_with_dagger(
        create_trainer(directory, deadline=deadline),
        rocket1,
        rocket2,
        recipe.policy,
        generation,
        lambda phase, *progress: report("policy", *progress),
    )
