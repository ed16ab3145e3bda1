"""The graph of the temporal blocks and the heads, which all policy networks share."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rocket_agent.policy.config import PolicyConfig, Rocket2Config
from rocket_agent.policy.onnx_export.builder import GraphBuilder, Tensors
from rocket_agent.policy.onnx_export.runner import get_cache_shape


def add_decoder(
    graph: GraphBuilder,
    config: PolicyConfig,
    tokens: str,
    stream_count: int = 1,
    interaction_row: str | None = None,
) -> list[str]:
    """Add the nodes that follow a tick's `tokens`, of shape [stream_count × tokens per tick, width].

    `interaction_row` selects ROCKET-1's FiLM parameters.

    Returns:
        Both heads' log-probabilities, ROCKET-2's target prediction, and the tick's keys and values.
    """
    add = graph.add_node
    features, cache_entries = _add_temporal_transformer(graph, config, tokens, stream_count, interaction_row)
    features = graph.add_vector_linear(graph.add_layer_norm(add("Relu", features), "neck.1"), "neck.2.")
    features = graph.add_layer_norm(add("Relu", features), "neck.4")
    predictions = []
    if isinstance(config, Rocket2Config) and not config.is_small:
        first_rows = np.arange(stream_count) * config.tokens_per_tick
        view_features = add("Gather", features, first_rows + config.view_tokens - 1)
        predictions.append(graph.add_vector_linear(view_features, "target."))
        features = add("Gather", features, first_rows + config.tokens_per_tick - 1)
    logits = (graph.add_vector_linear(features, f"{head}.") for head in ("buttons", "camera"))
    heads = [add("LogSoftmax", add("Div", head, config.temperature)) for head in logits]
    return [*heads, *predictions, cache_entries]


def _add_distances(graph: GraphBuilder, config: PolicyConfig) -> tuple[str, str]:
    """Return indices into the flattened distance curves, and a bias that masks the keys that are not visible.

    Both have a row for each token of the tick, and a column for each cache slot and then for each token.
    """
    add, window, offsets = graph.add_node, config.window, np.arange(config.tokens_per_tick)[:, None]
    token_count = graph.add_input("token_count", np.int64, [])
    ages = add("Add", add("Mod", add("Sub", token_count, np.arange(1, window + 1)), window), offsets + 1)
    distances = add("Concat", ages, np.where(offsets >= offsets.T, offsets - offsets.T, window), axis=1)
    max_distances = add("Min", add("Add", token_count, offsets), window - 1)
    visibility_bias = add("Where", add("Greater", distances, max_distances), -np.inf, 0.0)
    return add("Add", add("Min", distances, max_distances), offsets * window), visibility_bias


def _add_temporal_transformer(
    graph: GraphBuilder, config: PolicyConfig, x: str, stream_count: int, interaction_row: str | None
) -> tuple[str, str]:
    add, length, heads = graph.add_node, config.tokens_per_tick, config.temporal_heads
    batch_size, window, head_size = cache_shape = get_cache_shape(config, stream_count)
    curve_indices, visibility_bias = _add_distances(graph, config)

    def swap_axes(value: str, shape: list[int], output_shape: list[int]) -> str:
        """Swap the axes 1 and 2 of `value` in `shape`. One has size `length`, so with 1 nothing moves."""
        if length > 1:
            value = add("Transpose", add("Reshape", value, shape), perm=[0, 2, 1, 3][: len(shape)])
        return add("Reshape", value, output_shape)

    def split_heads(value: str) -> str:
        return swap_axes(value, [stream_count, length, heads, -1], [batch_size, length, -1])

    cache_entries = []
    for index in range(config.temporal_blocks):
        block = f"temporal.blocks.{index}."
        x = graph.add_layer_norm(x, f"{block}norm")
        if interaction_row:
            x = _add_film(graph, x, block, interaction_row)
        query, key, value, mix = (
            split_heads(graph.add_vector_linear(x, f"{block}{name}."))
            for name in ("query", "key", "value", "distance_mix")
        )
        past_keys, past_values = (
            graph.add_input(f"cache_{2 * index + offset}", np.float32, cache_shape) for offset in (0, 1)
        )
        query = add("Div", query, float(head_size))
        query = swap_axes(query, [batch_size, length, -1], [batch_size, -1, length])
        scores = add("Concat", add("MatMul", past_keys, query), add("MatMul", key, query), axis=1)
        scores = swap_axes(scores, [batch_size, -1, length], [batch_size, length, -1])
        curves = add("Flatten", add("MatMul", mix, graph.tensors[f"{block}distance_curves"]))
        bias = add("Add", add("Gather", curves, curve_indices, axis=1), visibility_bias)
        past_weights, weights = graph.add_split(add("Softmax", add("Add", scores, bias)), [window, length])
        current = add("MatMul" if length > 1 else "Mul", weights, value)
        attended = add("Add", add("MatMul", past_weights, past_values), current)
        attended = swap_axes(attended, [stream_count, heads, length, -1], [-1, config.width])
        x = add("Add", x, graph.add_vector_linear(attended, f"{block}output."))
        hidden = graph.add_vector_linear(graph.add_layer_norm(x, f"{block}mlp.0"), f"{block}mlp.1.")
        x = add("Add", x, graph.add_vector_linear(add("Relu", hidden), f"{block}mlp.3."))
        cache_entries += [key, value]
    return x, add("Reshape", add("Concat", *cache_entries, axis=0), [-1, batch_size, length, head_size])


def _add_film(graph: GraphBuilder, x: str, block: str, interaction_row: str) -> str:
    add = graph.add_node
    scale, shift = (
        add("Gather", table, interaction_row) for table in _compute_film_tables(graph.tensors, block)
    )
    x = add("Add", add("Mul", x, scale), shift)
    return graph.add_layer_norm(x, f"{block}film.norm") if f"{block}film.norm.weight" in graph.tensors else x


def _compute_film_tables(tensors: Tensors, block: str) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return `Film.compute_modulation` of `block` for every row of the interaction embedding."""
    embedding, film = tensors["temporal.interactions.weight"], f"{block}film."
    hidden = (embedding - embedding.mean(1, keepdims=True)) / np.sqrt(embedding.var(1, keepdims=True) + 1e-5)
    hidden = hidden * tensors[f"{film}refine.0.weight"] + tensors[f"{film}refine.0.bias"]
    hidden = hidden @ tensors[f"{film}refine.1.weight"].T
    hidden *= (1 + np.vectorize(math.erf)(hidden / math.sqrt(2))) / 2  # GELU
    refined = embedding + hidden @ tensors[f"{film}refine.3.weight"].T
    amounts = refined @ tensors[f"{film}amounts.weight"].T + tensors[f"{film}amounts.bias"]
    gain, shift = np.split(amounts, 2, axis=1)
    return 1 + gain, shift
