"""A resumable optimisation loop, for any network and any devices."""

import io
import json
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from accelerate.utils import gather_object, send_to_device
from pydantic import BaseModel, ConfigDict, Field, PositiveInt
from torch import Tensor, nn

from rocket_agent.errors import InputError, ServiceError
from rocket_agent.inference.devices import select_device, select_dtype
from rocket_agent.policy.training.output_directory import initialize_output_directory
from rocket_agent.runs.files import write_atomically
from rocket_agent.runs.metric_logging import open_metric_logger

Batch: TypeAlias = Mapping[str, Tensor]
ProgressCallback: TypeAlias = Callable[[str, int, int, str], None]  # phase, completed count, total, detail

_WARM_UP_STEPS = 100  # steps
_DECAY_FRACTION = 0.35  # the learning rate decays to zero over this final fraction of the steps
_LOG_INTERVAL = 50  # steps
_VALIDATION_COUNT = 4  # per run
_SAVE_SECONDS = 60
_MIXED_PRECISIONS = {torch.float32: "no", torch.bfloat16: "bf16", torch.float16: "fp16"}


class TrainingConfig(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    steps: PositiveInt
    rate: float = Field(gt=0, le=1)
    batch: PositiveInt  # for each process
    seed: int = Field(0, ge=0)


class Learner(nn.Module):
    """A network with its objective. Calling it on a batch returns the loss terms by name."""

    def __init__(self) -> None:
        super().__init__()
        self.recurrent_state: dict[int, list[Tensor]] = {}  # state passed from one batch to later ones


class Trainer:
    """Stores its state and loss curves in `directory`, shared by all `accelerate` or `torchrun` processes.

    A `deadline`, as a `time.time` value, shortens the learning rate's schedule if the steps would end later.
    The losses also go to each of `log_backends`, such as `tensorboard`.
    """

    def __init__(
        self,
        directory: Path,
        cpu: bool = False,
        precision: str = "auto",
        deadline: float | None = None,
        log_backends: Sequence[str] = (),
    ) -> None:
        device = select_device("cpu" if cpu else "auto")
        self._accelerator = Accelerator(
            cpu=device.type == "cpu",
            mixed_precision=_MIXED_PRECISIONS[select_dtype(precision, device)],
            # timm's feature extractors keep layers that they never run.
            kwargs_handlers=[DistributedDataParallelKwargs(find_unused_parameters=True)],
        )
        self.process_index, self.process_count = (
            self._accelerator.process_index,
            self._accelerator.num_processes,
        )
        self.directory, self._state_path, self._curves_path = (
            directory,
            directory / "trainer.pt",
            directory / "curves.jsonl",
        )
        self.device, self.deadline = self._accelerator.device, deadline
        self._log_backends = list(log_backends) if self.process_index == 0 else []
        self.curves: list[dict[str, float]] = []
        if deadline and self.process_count > 1:
            raise InputError(f"A time limit supports one process, not {self.process_count}.")
        torch.backends.cudnn.benchmark = True

    def get_completed_steps(self) -> int:
        """Return the number of steps in the saved state. Raise `InputError` if it is corrupt."""
        return int(self._read_state()["step"]) if self._state_path.exists() else 0

    def prioritize_main_process(self) -> AbstractContextManager[None]:
        """Return a context that the main process completes before the other processes enter it."""
        return self._accelerator.main_process_first()

    def initialize_directory(self, settings: Mapping[str, Any]) -> None:
        """Store `settings` in the directory. Raise `InputError` if it was created with other settings."""
        with self.prioritize_main_process():
            initialize_output_directory(self.directory, {**settings, "processes": self.process_count})

    def fit_model(
        self,
        learner: Learner,
        config: TrainingConfig,
        generate_batches: Callable[[int], Iterator[Batch]],
        generate_validation_batches: Callable[[], Iterable[Batch]],
        report: ProgressCallback,
    ) -> None:
        """Optimise `learner` for `config.steps` steps, resuming from the saved state if there is one.

        Args:
            learner: The network and its objective.
            config: The hyperparameters.
            generate_batches: Yields this process's batches from a step index, deterministically.
            generate_validation_batches: Yields the validation set.
            report: The progress callback.

        Raises:
            InputError: The saved state is corrupt.
            ServiceError: The loss is not finite.
        """
        with open_metric_logger(self._log_backends, self.directory, config.model_dump()) as self._log_metrics:
            self._run_steps(learner, config, generate_batches, generate_validation_batches, report)

    def _run_steps(
        self,
        learner: Learner,
        config: TrainingConfig,
        generate_batches: Callable[[int], Iterator[Batch]],
        generate_validation_batches: Callable[[], Iterable[Batch]],
        report: ProgressCallback,
    ) -> None:
        accelerator = self._accelerator
        learner.to(accelerator.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        model, optimizer = accelerator.prepare(learner.train(), _create_optimizer(learner))
        completed_steps, saved_at = self._load_state(learner, optimizer), time.monotonic()
        recent_losses: list[dict[str, Tensor]] = []
        progress, start_time = completed_steps / config.steps, 0.0
        initial_progress = progress
        for step, batch in zip(
            range(completed_steps + 1, config.steps + 1), generate_batches(completed_steps), strict=False
        ):
            fraction = min(step / _WARM_UP_STEPS, 1, (1 - progress) / _DECAY_FRACTION)
            for group in optimizer.param_groups:
                group["lr"] = config.rate * fraction
            terms = model(send_to_device(batch, accelerator.device))
            optimizer.zero_grad()
            accelerator.backward(sum(terms.values()))
            accelerator.clip_grad_norm_(learner.parameters(), 2.0)
            optimizer.step()
            recent_losses.append({name: term.detach() for name, term in terms.items()})

            previous_progress, progress, start_time = progress, step / config.steps, start_time or time.time()
            if self.deadline:
                elapsed_fraction = (time.time() - start_time) / max(self.deadline - start_time, 1e-9)
                progress = min(max(progress, initial_progress + (1 - initial_progress) * elapsed_fraction), 1)
            should_validate = int(progress * _VALIDATION_COUNT) > int(previous_progress * _VALIDATION_COUNT)
            if should_validate or step % _LOG_INTERVAL == 0:
                self._log_losses(
                    step,
                    _average_losses(recent_losses)
                    | (
                        self._compute_validation_losses(learner, generate_validation_batches())
                        if should_validate
                        else {}
                    ),
                )
                recent_losses.clear()
            if progress == 1 or self._is_any_process_true(time.monotonic() - saved_at > _SAVE_SECONDS):
                self._save_state(learner, optimizer, step)
                saved_at = time.monotonic()
            report("training", step, config.steps, self._format_losses())
            if progress == 1:
                break
        learner.eval()

    def _is_any_process_true(self, flag: bool) -> bool:
        """Return whether `flag` is true in any process, so that all processes take the same branch."""
        if self.process_count == 1:
            return flag  # without waiting for the device
        return bool(self._accelerator.reduce(torch.tensor(int(flag), device=self._accelerator.device)))

    @torch.no_grad()
    def _compute_validation_losses(self, learner: Learner, batches: Iterable[Batch]) -> dict[str, float]:
        recurrent_state, learner.recurrent_state = learner.recurrent_state, {}
        learner.eval()
        with self._accelerator.autocast():
            means = _average_losses(
                [learner(send_to_device(batch, self._accelerator.device)) for batch in batches]
            )
        learner.train().recurrent_state = recurrent_state
        return {f"held_out_{name}": mean for name, mean in means.items()}

    def _log_losses(self, step: int, means: dict[str, float]) -> None:
        if not np.isfinite(list(means.values())).all():
            raise ServiceError(f"The loss is not finite at step {step}. Try a lower --rate.")
        self.curves.append({"step": step, **means})
        self._log_metrics({f"loss/{name}": mean for name, mean in means.items()}, step)
        self._write_curves()

    def _write_curves(self) -> None:
        if self.process_index == 0:
            write_atomically(self._curves_path, "".join(json.dumps(row) + "\n" for row in self.curves))

    def _format_losses(self) -> str:
        latest = self.curves[-1] if self.curves else {}
        return ", ".join(f"{name} {value:.3f}" for name, value in latest.items() if name != "step")

    def _save_state(self, learner: Learner, optimizer: torch.optim.Optimizer, step: int) -> None:
        state = {
            "step": step,
            "learner": learner.state_dict(),
            "optimizer": optimizer.state_dict(),
            "carried": gather_object([send_to_device(learner.recurrent_state, "cpu")]),
            "curves": self.curves,
        }
        if self.process_index == 0:
            torch.save(state, buffer := io.BytesIO())
            write_atomically(self._state_path, buffer.getvalue())

    def _read_state(self) -> dict[str, Any]:
        try:
            return dict(torch.load(self._state_path, self.device, weights_only=True))
        except Exception as error:  # torch.load raises many exception types for an invalid file
            raise InputError(f"{self._state_path} is corrupt. Delete it to train from the start.") from error

    def _load_state(self, learner: Learner, optimizer: torch.optim.Optimizer) -> int:
        if not self._state_path.exists():
            return 0
        state = self._read_state()
        learner.load_state_dict(state["learner"])
        optimizer.load_state_dict(state["optimizer"])
        learner.recurrent_state, self.curves = state["carried"][self.process_index], state["curves"]
        self._write_curves()
        return int(state["step"])


def _create_optimizer(learner: Learner) -> torch.optim.Optimizer:
    groups = [
        {
            "params": [weight for weight in learner.parameters() if (weight.ndim > 1) == has_decay],
            "weight_decay": 0.03 * has_decay,
        }
        for has_decay in (True, False)
    ]
    return torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)


def _average_losses(rows: list[dict[str, Tensor]]) -> dict[str, float]:
    names = rows[0] if rows else ()
    return {name: round(torch.stack([row[name] for row in rows]).mean().item(), 4) for name in names}
