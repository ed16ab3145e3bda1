"""The doctor's findings, and the Markdown report to attach to a bug report."""

import json
import platform
from collections.abc import Sequence
from enum import StrEnum
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from rocket_agent.config.redaction import redact_secrets
from rocket_agent.game import Frame
from rocket_agent.settings import Settings


class Verdict(StrEnum):
    OK = "ok"
    FAILED = "failed"
    UNCHECKED = "unchecked"


class Finding(NamedTuple):
    check: str
    verdict: Verdict
    detail: str  # the observed behaviour or, for a missing dependency, the command that installs it
    frame: Frame | None = None


def write_report(path: Path, settings: Settings, findings: Sequence[Finding]) -> None:
    """Write `findings` to `path`, without secrets or the home directory, plus a PNG for each failure."""
    environment = {
        "rocket-agent": version("rocket-agent"),
        "python": platform.python_version(),
        "platform": platform.platform(),
        "world": settings.world,
        "options": settings.options.get("world", {}),
    }
    lines = [
        "# rocket-agent doctor --live",
        "",
        _format_code_block(json.dumps(redact_secrets(environment), indent=2)),
    ]
    for check, verdict, detail, frame in findings:
        lines += ["", f"## {check}: {verdict}", "", _format_code_block(redact_secrets(detail))]
        if verdict is Verdict.FAILED and frame is not None:
            image = path.with_name(f"{path.stem}-{check.replace(' ', '-')}.png")
            Image.fromarray(frame).save(image)
            lines += ["", f"![The last frame](<{image.name}>)"]
    path.write_text("\n".join(lines).replace(f"{Path.home()}/", "~/") + "\n", encoding="utf-8")


def _format_code_block(text: str) -> str:
    """Indent `text`, so that an engine's output is not interpreted as Markdown."""
    return "\n".join(f"    {line}" for line in text.splitlines())
