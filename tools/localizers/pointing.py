"""Localizers that ask a vision-language model to point: `molmo`, `qwen` and `gemini`."""

import math
import re
import time
from abc import ABC, abstractmethod
from typing import ClassVar, Literal

import numpy as np
from PIL import Image

from rocket_agent.config.redaction import redact_secrets
from rocket_agent.errors import InputError, ServiceError
from rocket_agent.game import Frame, Point
from rocket_agent.inference.chat_client import create_chat_client
from rocket_agent.inference.chat_replies import strip_thinking
from rocket_agent.parts import Episode
from rocket_agent.tools.localizers.appearance import describe_appearance
from rocket_agent.tools.localizers.backends import InProcessBackend, ModelReply, ServerBackend
from rocket_agent.tools.localizers.replies import (
    NormalizedPoint,
    is_absence_reply,
    is_complete,
    parse_gemini,
    parse_molmo,
    parse_qwen,
)

VLLM_URL = "http://localhost:8000/v1"
GEMINI_URL = "https://generativelanguage.googleapis.com/v1beta/openai"
MAX_IMAGE_SIDE = 980  # larger images are downscaled, which also stops Qwen's server from resizing them
QWEN_PATCH_SIZE = 28
# Excludes relations ("left of the tree") and the adverb ("right next to the tree").
_SIDE_PATTERN = re.compile(
    r"\b(left|right)(?:most)?\b"
    r"(?! of\b)(?!(?<!the right)(?<=right) (?:in front|next to|ahead|behind|beside|above|below|under|by)\b)"
)


class PointingLocalizer(ABC):
    """Prompts a model for points. A subclass defines the prompt and parses the reply.

    Args:
        model: The model's name on the server. In process, a hub id or a directory.
        base_url: An OpenAI-compatible endpoint.
        api_key_env: The environment variable that holds the endpoint's key.
        timeout: The deadline for each whole attempt, in seconds.
        retries: Further attempts after a timeout, a 429 or a 5xx.
        max_tokens: The token limit of a reply.
        scale: The unit of a Qwen model's coordinates. `auto` derives it from the model's name.
        in_process: Run the model in this process with transformers, on `device` and in `precision`.
    """

    default_model: ClassVar[str]
    default_url: ClassVar[str] = VLLM_URL
    default_key_env: ClassVar[str | None] = None  # read only for `default_url`
    default_max_tokens: ClassVar[int] = 1024
    prompt_template: ClassVar[str]  # TARGET is replaced by the description
    is_image_first: ClassVar[bool] = True  # as in the examples of Qwen and Gemini

    def __init__(
        self,
        model: str | None = None,
        *,
        base_url: str | None = None,
        api_key_env: str | None = None,
        timeout: float = 60.0,
        retries: int = 2,
        max_tokens: int | None = None,
        scale: Literal["auto", "pixels", "thousandths"] = "auto",
        in_process: bool = False,
        device: str = "auto",
        precision: str = "auto",
    ) -> None:
        self.model = model or self.default_model
        self._scale = self._resolve_scale(scale)
        self._episode: Episode | None = None
        max_tokens = self.default_max_tokens if max_tokens is None else max_tokens
        if max_tokens < 1:
            raise InputError(f"The localizer's max_tokens must be at least 1, not {max_tokens}.")
        self._backend: ServerBackend | InProcessBackend
        if in_process:
            if base_url:
                raise InputError("The localizer takes either base_url or in_process, not both.")
            self._check_in_process_support()
            self._backend = InProcessBackend(self.model, max_tokens, device, precision)
        else:
            chat = create_chat_client(
                self.model,
                base_url=base_url or self.default_url,
                api_key_env=api_key_env or (None if base_url else self.default_key_env),
                timeout=timeout,
                retries=retries,
                max_tokens=max_tokens,
                temperature=0,
            )
            self._backend = ServerBackend(chat)

    def begin(self, episode: Episode) -> None:
        self._episode = episode

    def locate(self, frame: Frame, description: str) -> list[Point]:
        """Return the pixels of `frame` that match `description`, best first; [] if it is reported absent.

        Raises:
            ServiceError: The request failed, or the reply has no usable answer.
        """
        if not (target := " ".join(description.split()).rstrip(".")):
            raise InputError('The description is empty. Specify a target, such as "the oak log".')
        height, width = frame.shape[:2]
        size = self._compute_input_size(width, height)
        prompt = self.prompt_template.replace("TARGET", describe_appearance(target))
        start_time = time.perf_counter()
        reply = self._backend.generate_reply(
            prompt, np.asarray(Image.fromarray(frame).resize(size)), self.is_image_first
        )
        text = strip_thinking(reply.text).strip()
        normalized_points = self._parse_points(text, target, size)
        error = _describe_unusable_reply(reply, text, has_points=bool(normalized_points))
        pixels = (
            (min(int(x * width), width - 1), min(int(y * height), height - 1)) for x, y in normalized_points
        )
        points = list(dict.fromkeys(pixels))
        if self._episode:
            record = {
                "part": "localizer",
                "model": self.model,
                "prompt": prompt,
                "reply": reply.text,
                "cut_off": reply.is_cut_off,
                "points": [] if error else points,
                "input_tokens": reply.input_tokens,
                "output_tokens": reply.output_tokens,
                "seconds": round(time.perf_counter() - start_time, 3),
            }
            self._episode.log("model_call", record | ({"error": error} if error else {}))
        if error:
            raise ServiceError(f"{self.model} {error}.")
        return points

    @abstractmethod
    def _parse_points(self, reply: str, target: str, size: tuple[int, int]) -> list[NormalizedPoint]:
        """Return the points in `reply`, best first. `size` is the width and height of the sent image."""

    def _resolve_scale(self, scale: str) -> str:
        if scale != "auto":
            raise InputError(f"Only the qwen localizer takes scale={scale}. This model's scale is fixed.")
        return scale

    def _compute_input_size(self, width: int, height: int) -> tuple[int, int]:
        scale = min(1, MAX_IMAGE_SIDE / max(width, height))
        return max(1, round(width * scale)), max(1, round(height * scale))

    def _check_in_process_support(self) -> None:  # noqa: B027 (most models are supported)
        """Raise `InputError`, before any download, if transformers cannot run the model."""


def _describe_unusable_reply(reply: ModelReply, text: str, has_points: bool) -> str | None:
    """Return a clause that says why `reply` is unusable, or None. `text` excludes its thinking."""
    if reply.interruption:
        return reply.interruption
    if reply.is_cut_off and not is_complete(text):
        return "was cut off before it finished its answer. Raise localizer.max_tokens"
    if not text and reply.has_reasoning:
        return (
            "gave an empty reply, with text only in the reasoning field. Check the server's reasoning parser"
        )
    if not text:
        return "gave an empty reply, or only thinking text"
    if not has_points and not is_absence_reply(text):
        return (
            "gave an unreadable reply, with no point inside the image and no 'none': "
            f"{redact_secrets(text)!r:.200}"
        )
    return None


class MolmoLocalizer(PointingLocalizer):
    """Molmo or Molmo 2. The reply's format determines the coordinate scale."""

    default_model = "allenai/Molmo-7B-D-0924"
    prompt_template = "Point to TARGET in this Minecraft screenshot. If there is none, say so."
    is_image_first = False  # as in ROCKET-1's requests and Molmo's examples

    def _parse_points(self, reply: str, target: str, size: tuple[int, int]) -> list[NormalizedPoint]:
        # Molmo lists points from left to right, not by confidence, so they are ranked here.
        points = parse_molmo(reply)
        if side := _SIDE_PATTERN.search(target.lower()):
            return sorted(points, reverse=side[1] == "right")
        # Nearest the crosshair: the smallest turn, and a stable choice while the agent approaches.
        return sorted(
            points, key=lambda point: math.hypot((point[0] - 0.5) * size[0], (point[1] - 0.5) * size[1])
        )

    def _check_in_process_support(self) -> None:
        if re.search(r"molmoe?-\d+b.*-0924", self.model.lower()):
            raise InputError(
                f"transformers cannot run the first Molmo. Serve it with `vllm serve {self.model} "
                "--trust-remote-code`, or choose molmo:allenai/Molmo2-8B."
            )


class QwenLocalizer(PointingLocalizer):
    """Qwen3-VL or Qwen2.5-VL. Their coordinate units differ, so `scale` or the model name decides."""

    default_model = "Qwen/Qwen3-VL-8B-Instruct"
    prompt_template = (
        "Point to TARGET in this Minecraft screenshot. Answer in JSON, best match first: "
        '[{"point_2d": [x, y], "label": "name"}]. Answer [] if there is none.'
    )

    def _resolve_scale(self, scale: str) -> str:
        if scale in ("pixels", "thousandths"):
            return scale
        if scale != "auto":
            raise InputError(f"localizer.scale must be auto, pixels or thousandths, not {scale!r}.")
        if re.search(r"qwen[-_ ]?2[._-]*5", self.model.lower()):
            return "pixels"
        if re.search(r"qwen[-_ ]?[23]", self.model.lower()):
            return "thousandths"
        raise InputError(
            f"The model name {self.model!r} does not give its coordinate scale. Set localizer.scale to "
            "pixels (Qwen2.5-VL) or thousandths (Qwen2-VL, Qwen3-VL)."
        )

    @property
    def _has_pixel_coordinates(self) -> bool:
        return self._scale == "pixels"

    def _compute_input_size(self, width: int, height: int) -> tuple[int, int]:
        size = super()._compute_input_size(width, height)
        if not self._has_pixel_coordinates:
            return size
        # The processor does not resize multiples of the patch size, so coordinates refer to the sent image.
        width, height = (max(2, round(side / QWEN_PATCH_SIZE)) * QWEN_PATCH_SIZE for side in size)
        return width, height

    def _parse_points(self, reply: str, target: str, size: tuple[int, int]) -> list[NormalizedPoint]:
        return parse_qwen(reply, *size) if self._has_pixel_coordinates else parse_qwen(reply)


class GeminiLocalizer(PointingLocalizer):
    """Gemini, through Google's OpenAI-compatible endpoint."""

    default_model = "gemini-3.6-flash"
    default_url = GEMINI_URL
    default_key_env = "GEMINI_API_KEY"
    default_max_tokens = 4096  # includes thinking tokens
    prompt_template = (
        "Point to TARGET in this Minecraft screenshot. Answer in JSON, best match first: "
        '[{"point": [y, x], "label": "name"}], with y and x from 0 to 1000. Answer [] if there is none.'
    )

    def _parse_points(self, reply: str, target: str, size: tuple[int, int]) -> list[NormalizedPoint]:
        return parse_gemini(reply)

    def _check_in_process_support(self) -> None:
        raise InputError("Gemini runs only on Google's servers. Leave in_process unset.")
