"""The result of an episode."""

from html import escape
from typing import Literal, Self, TypeAlias

from pydantic import BaseModel

from rocket_agent.config.redaction import redact_secrets
from rocket_agent.runs.usage import Usage, compute_total_cost
from rocket_agent.settings import ASSIST_NAMES

Outcome: TypeAlias = Literal["success", "failure", "timeout", "error", "unverified"]
INTERRUPTED = "interrupted"  # the reason of an episode that its user stopped


class Result(BaseModel):
    """Returned by `Agent.run`, printed by `run --json` and stored as `result.json`."""

    format: Literal[1] = 1
    goal: str
    seed: int
    outcome: Outcome
    reason: str = ""  # why it was not a success
    stage: str | None = None  # the graph node that was running when it failed
    ticks: int
    seconds: float  # first tick to last
    inventory: dict[str, int]
    parts: dict[str, str]
    assists: list[str] = list(ASSIST_NAMES)  # the scripted help that was enabled; 0.1.0 enabled all
    privileged: bool  # some part acted on ground truth
    protocol: str = "standard"  # or the world's own name for conditions that it cannot set
    tracker_frames: int  # frames that the tracker's model ran on
    ticks_by_controller: dict[str, int] = {}
    seconds_by_stage: dict[str, float] = {}
    calls: dict[str, int] = {}  # by part
    tokens: dict[str, int] = {}  # by part
    usage: dict[str, Usage] = {}  # by part; empty in results of 0.1.0
    progress: float | None = None  # from 0 to 1; None in results of 0.1.0
    milestones: dict[str, int] = {}  # the tick at which each item was first held
    steps: dict[str, str] = {}  # the status of each step of a task graph
    paused: str | None = None  # the unanswered approval question that paused the run
    resumed_at: int | None = None  # the tick from which it was last resumed or forked
    recovery: str = ""  # what a resume recovered, if the world could not be restored
    folder: str | None = None

    def redact_secrets(self) -> Self:
        """Return a copy without secrets in its free text."""
        text = self.model_dump(include={"goal", "reason", "parts", "paused"})
        return self.model_copy(update=redact_secrets(text, keep_plain_keys=True))

    @property
    def final(self) -> bool:
        """Whether the episode finished, so that there is nothing to resume."""
        return self.outcome != "error" and self.paused is None

    @property
    def cost_usd(self) -> float | None:
        """The dollars that all parts cost, or None if a price is unknown."""
        return None if self.tokens and not self.usage else compute_total_cost(self.usage)

    def _repr_html_(self) -> str:
        """Return the table that a notebook displays."""
        result = self.redact_secrets()
        rows = {
            "Goal": result.goal,
            "Outcome": result.outcome,
            "Reason": result.reason,
            "Ticks": f"{result.ticks:,} in {result.seconds:.1f} s, seed {result.seed}",
            "Inventory": ", ".join(f"{count} {item}" for item, count in result.inventory.items()),
            "Steps": ", ".join(f"{path} {status}" for path, status in result.steps.items()),
            "Controllers": ", ".join(
                f"{name} {ticks:,}" for name, ticks in result.ticks_by_controller.items()
            ),
            "Parts": ", ".join(f"{kind} {name}" for kind, name in result.parts.items()),
            "Assists": ", ".join(result.assists) or "none",
            "Privileged": "acted on ground truth" if result.privileged else "",
            "Directory": result.folder,
        }
        cells = (
            f'<tr><th>{label}</th><td style="text-align: left">{escape(text)}</td></tr>'
            for label, text in rows.items()
            if text
        )
        return f"<table>{''.join(cells)}</table>"
