"""The calls, tokens and cost of a part's model."""

from collections.abc import Mapping
from typing import Self

from pydantic import BaseModel


class Usage(BaseModel):
    """Totals for one part."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = 0.0  # None if the price of any call is unknown

    def __add__(self, other: Self) -> Self:
        cost = None if self.cost_usd is None or other.cost_usd is None else self.cost_usd + other.cost_usd
        return type(self)(
            calls=self.calls + other.calls,
            input_tokens=self.input_tokens + other.input_tokens,
            output_tokens=self.output_tokens + other.output_tokens,
            cost_usd=cost,
        )


def compute_total_cost(usage_by_part: Mapping[str, Usage]) -> float | None:
    """Return the dollars that all parts cost, or None if a price is unknown."""
    return sum(usage_by_part.values(), Usage()).cost_usd
