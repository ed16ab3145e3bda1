"""Backends that run a vision-language model on a frame: through a server, or in process."""

from typing import Any, NamedTuple

import numpy as np
from langchain_core.messages import HumanMessage
from langchain_openai import ChatOpenAI
from PIL import Image

from rocket_agent.errors import InputError, ServiceError
from rocket_agent.game import Frame
from rocket_agent.inference.chat_client import build_image_part, translate_service_errors
from rocket_agent.inference.chat_replies import REASONING_KEY, describe_interruption, is_truncated


class ModelReply(NamedTuple):
    text: str
    input_tokens: int  # 0 if the server reports no usage
    output_tokens: int
    is_cut_off: bool  # generation reached the token limit
    interruption: str | None = None  # how the reply was refused, filtered or aborted
    has_reasoning: bool = False  # the server returned a separate reasoning field


class ServerBackend:
    """A model behind an OpenAI-compatible endpoint."""

    def __init__(self, chat: ChatOpenAI) -> None:
        self._chat = chat

    def generate_reply(self, prompt: str, frame: Frame, is_image_first: bool) -> ModelReply:
        """Return the reply to `prompt` about `frame`. Raises `ServiceError` if the request fails."""
        content: list[Any] = [{"type": "text", "text": prompt}, build_image_part(frame)]
        message = HumanMessage(content[::-1] if is_image_first else content)
        with translate_service_errors(self._chat):
            reply = self._chat.invoke([message])
        usage = reply.usage_metadata
        tokens = (usage["input_tokens"], usage["output_tokens"]) if usage else (0, 0)
        has_reasoning = REASONING_KEY in reply.additional_kwargs
        return ModelReply(
            str(reply.text), *tokens, is_truncated(reply), describe_interruption(reply), has_reasoning
        )


class InProcessBackend:
    """A model that transformers implements itself. Code in a model's repository is never run."""

    def __init__(self, model: str, max_tokens: int, device: str, precision: str) -> None:
        # Imported here so that `ServerBackend` does not import torch.
        from transformers import AutoModelForImageTextToText, AutoProcessor

        from rocket_agent.inference.devices import select_device, select_dtype
        from rocket_agent.inference.hub import load_pretrained_model, resolve_model_directory

        torch_device = select_device(device)
        dtype = select_dtype(precision, torch_device)
        directory = resolve_model_directory(model)
        self._model = load_pretrained_model(AutoModelForImageTextToText, directory, dtype=dtype).to(
            torch_device
        )
        try:
            self._processor = AutoProcessor.from_pretrained(directory, trust_remote_code=False)
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot load the processor in {directory}: {error}") from error
        self._max_tokens = max_tokens

    def generate_reply(self, prompt: str, frame: Frame, is_image_first: bool) -> ModelReply:
        """Return the greedy reply to `prompt` about `frame`. Raises `ServiceError` if generation fails."""
        content = [{"type": "text", "text": prompt}, {"type": "image", "image": Image.fromarray(frame)}]
        inputs = self._processor.apply_chat_template(
            [{"role": "user", "content": content[::-1] if is_image_first else content}],
            add_generation_prompt=True,
            tokenize=True,
            return_dict=True,
            return_tensors="pt",
        ).to(self._model.device, self._model.dtype)
        prompt_length = inputs["input_ids"].shape[1]
        try:
            output = self._model.generate(**inputs, max_new_tokens=self._max_tokens, do_sample=False)
        except RuntimeError as error:  # torch's errors, such as out of memory
            raise ServiceError(f"The localizer's model failed during generation: {error}") from error
        tokens = output[0, prompt_length:].tolist()
        end_tokens = np.ravel(self._model.generation_config.eos_token_id).tolist()
        is_cut_off = len(tokens) == self._max_tokens and tokens[-1] not in end_tokens
        return ModelReply(
            self._processor.decode(tokens, skip_special_tokens=True), prompt_length, len(tokens), is_cut_off
        )
