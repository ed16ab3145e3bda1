"""`rocket-agent doctor`: check a stack's dependencies, and whether a world behaves as the agent assumes."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.text import Text

from rocket_agent.cli.options import JsonFlag, add_settings_flags
from rocket_agent.cli.output import Status, console, print_json
from rocket_agent.cli.overwrite import OverwriteFlag, check_overwrite
from rocket_agent.cli.startup import resume_garbage_collection
from rocket_agent.config.redaction import redact_secrets
from rocket_agent.errors import InputError
from rocket_agent.settings import Settings

if TYPE_CHECKING:
    from rocket_agent.doctor.report import Finding

DEFAULT_REPORT_PATH = Path("doctor-report.md")
COLOURS = {"ok": "green", "failed": "bold red", "unchecked": "yellow"}


@add_settings_flags()
def doctor(
    settings: Settings,
    live: Annotated[
        bool, typer.Option("--live", help="Run test scenes in the world, and write a report.")
    ] = False,
    out: Annotated[
        Path, typer.Option(metavar="FILE", help="The report path for --live.")
    ] = DEFAULT_REPORT_PATH,
    seed: Annotated[int, typer.Option(min=0, help="The world seed for --live.")] = 0,
    overwrite: OverwriteFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """List a stack's missing dependencies and how to install them. Exits 1 if a check fails.

    It downloads nothing, makes no paid requests, and contacts only servers set with base_url or port.
    """
    from rocket_agent.doctor.report import Verdict, write_report
    from rocket_agent.doctor.stack import check_stack
    from rocket_agent.runs.files import translate_write_errors

    if live and (out.is_dir() or not out.parent.is_dir()):
        raise InputError(f"--out must be a file in an existing directory, and {out} is not.")
    if live and out != DEFAULT_REPORT_PATH:  # each run regenerates the report at the default path
        check_overwrite(out, overwrite)
    findings = []
    for finding in _check_world(settings, seed) if live else check_stack(settings):
        findings.append(finding._replace(detail=redact_secrets(finding.detail)))
        check, verdict, detail, _ = findings[-1]
        console.print(Text.assemble((f"{verdict:<10}", COLOURS[verdict]), (check, "bold"), ": ", detail))
    if live:
        with translate_write_errors(out):
            write_report(out, settings, findings)
        console.print(f"The report is in {out}")
    passed = all(finding.verdict is not Verdict.FAILED for finding in findings)
    if as_json:
        serialized_findings = [
            {"check": check, "verdict": verdict, "detail": detail} for check, verdict, detail, _ in findings
        ]
        print_json({"ok": passed, "findings": serialized_findings, "report": str(out) if live else None})
    raise typer.Exit(Status.DONE if passed else Status.NOT_REACHED)


def _check_world(settings: Settings, seed: int) -> Iterator["Finding"]:
    from rocket_agent.doctor.live import check_live
    from rocket_agent.doctor.report import Verdict
    from rocket_agent.doctor.stack import check_world

    with closing(settings.build_part("world")) as world:
        findings = check_world(f"world {settings.world}", world)
        yield from findings
        if all(finding.verdict is Verdict.OK for finding in findings):
            resume_garbage_collection()
            yield from check_live(world, seed, settings)
