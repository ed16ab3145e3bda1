"""Prices model calls, from the user's prices or the table in `genai-prices`, and enforces a cost limit."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from rocket_agent.errors import ServiceError
from rocket_agent.runs.events import ModelCallEvent
from rocket_agent.runs.usage import Usage
from rocket_agent.settings import Price


def compute_call_usage(call: ModelCallEvent, part_spec: str, prices: Mapping[str, Price]) -> Usage:
    """Return the usage of `call`.

    Args:
        call: Its `model` is the name that the server reported.
        part_spec: The part that made it, such as `openai:gpt-4o`, whose argument is the requested model.
        prices: By model name or kind of part. They take precedence over the library's.
    """
    usage = Usage(calls=1, input_tokens=call.input_tokens or 0, output_tokens=call.output_tokens or 0)
    models = list(filter(None, (call.model, part_spec.partition(":")[2])))
    price = next((prices[name] for name in (*models, call.part) if name in prices), None)
    if call.input_tokens is None and price != (0, 0):
        usage.cost_usd = None
    elif price:
        usage.cost_usd = (usage.input_tokens * price.input + usage.output_tokens * price.output) / 1e6
    elif usage.input_tokens or usage.output_tokens:  # a replayed call has none
        usage.cost_usd = _look_up_cost(usage, call.cached_input_tokens or 0, models)
    return usage


def check_cost_limit(usage_by_part: Mapping[str, Usage], max_cost: float) -> None:
    """Raise `ServiceError` if the cost of `usage_by_part` is unknown, or is over `max_cost` dollars."""
    cost = 0.0
    for part, usage in usage_by_part.items():
        if usage.cost_usd is not None:
            cost += usage.cost_usd
        elif usage.input_tokens:
            raise ServiceError(
                f"max_cost is set, but the price of the {part}'s model is unknown. Give it in dollars "
                f"per million tokens, as in --price {part}=2.5,10."
            )
        else:
            raise ServiceError(
                f"max_cost is set, but the {part}'s model reports no token counts. If its calls are free, "
                f"give --price {part}=0,0."
            )
    if cost > max_cost:
        raise ServiceError(f"The models have cost ${cost:.4f}, which is over max_cost, ${max_cost:.4f}.")


def _look_up_cost(usage: Usage, cached_input_tokens: int, models: Sequence[str]) -> float | None:
    import genai_prices  # 0.3 s, which a run without a model does not need

    tokens = genai_prices.Usage(
        input_tokens=usage.input_tokens,
        cache_read_tokens=min(cached_input_tokens, usage.input_tokens),
        output_tokens=usage.output_tokens,
    )
    for model in models:
        with suppress(LookupError):
            return float(genai_prices.calc_price(tokens, model).total_price)
    return None
