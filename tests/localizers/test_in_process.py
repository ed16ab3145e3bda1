"""Molmo 2 through transformers' own model and processor, at a tiny size with random weights."""

import numpy as np
import pytest
import transformers
from tokenizers import Tokenizer, models

from rocket_agent.errors import ServiceError
from rocket_agent.parts import Episode
from rocket_agent.tools.localizers.pointing import MolmoLocalizer

REPLY = '<points coords="1 1 250 500">cow</points>'
MARKERS = [
    "<im_start>",
    "<im_end>",
    "<im_patch>",
    "<im_col>",
    "<low_res_im_start>",
    "<frame_start>",
    "<frame_end>",
    "<im_low>",
    "<|image|>",
    "<|video|>",
]
TEMPLATE = "{% for part in messages[0].content %}{{ part.text or '<|image|>' }}{% endfor %}"


def save_tiny_molmo2(directory, reply=REPLY):
    """Save a model whose output layer is zero, so it always generates token 0, which is `reply`."""
    vocabulary = {token: index for index, token in enumerate([reply, "<unk>", "<end>", *MARKERS])}
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=Tokenizer(models.WordLevel(vocabulary, "<unk>")),
        eos_token="<end>",
        extra_special_tokens=MARKERS,
    )
    transformers.Molmo2Processor(
        transformers.Molmo2ImageProcessor(max_crops=1),
        transformers.Molmo2VideoProcessor(),
        tokenizer,
        TEMPLATE,
    ).save_pretrained(directory)
    sizes = {
        "hidden_size": 16,
        "intermediate_size": 16,
        "head_dim": 8,
        "num_attention_heads": 2,
        "num_key_value_heads": 2,
    }
    config = transformers.Molmo2Config(
        vision_config={**sizes, "num_hidden_layers": 1},
        adapter_config={**sizes, "text_hidden_size": 16, "vision_feature_layer": [0]},
        text_config={**sizes, "num_hidden_layers": 1, "vocab_size": len(vocabulary)},
        image_patch_id=vocabulary["<im_patch>"],
    )
    model = transformers.Molmo2ForConditionalGeneration(config)
    model.lm_head.weight.data.zero_()
    model.save_pretrained(directory)


@pytest.mark.skipif(not hasattr(transformers, "Molmo2Config"), reason="this transformers has no Molmo 2")
def test_molmo2_runs_in_process(tmp_path):
    save_tiny_molmo2(tmp_path)
    records = []
    localizer = MolmoLocalizer(str(tmp_path), in_process=True, max_tokens=1)
    localizer.begin(Episode(0, None, lambda _, record: records.append(record)))
    assert localizer.locate(np.zeros((360, 640, 3), np.uint8), "cow") == [(160, 180)]
    assert records[0]["input_tokens"] > 14 * 14  # includes the image tokens
    assert records[0]["output_tokens"] == 1


@pytest.mark.skipif(not hasattr(transformers, "Molmo2Config"), reason="this transformers has no Molmo 2")
def test_truncated_in_process_reply_raises_service_error(tmp_path):
    save_tiny_molmo2(tmp_path, reply="Looking")
    localizer = MolmoLocalizer(str(tmp_path), in_process=True, max_tokens=2)
    with pytest.raises(ServiceError, match=r"cut off.*max_tokens"):
        localizer.locate(np.zeros((360, 640, 3), np.uint8), "cow")
