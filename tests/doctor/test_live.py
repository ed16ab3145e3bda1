"""`doctor --live` through the real clients, against a mock engine with and without injected faults."""

import json
from dataclasses import replace
from functools import partial

import pytest
from support.engine_server import EngineServer, Faults
from support.minecraft import attach_client, requires_minerl

from rocket_agent.cli import main
from rocket_agent.doctor.live import check_controls, check_stations
from rocket_agent.doctor.navigation import check_navigation
from rocket_agent.doctor.report import Verdict
from rocket_agent.doctor.scene import check_scene
from rocket_agent.settings import Settings


def run_doctor(world, faults, report, capsys):
    with EngineServer(faults) as server, pytest.raises(SystemExit) as exit_info:
        main(
            [
                "doctor",
                "--live",
                "--json",
                f"--world={world}",
                f"--set=world.port={server.port}",
                "--set=world.warm_up_ticks=0",
                f"--out={report}",
            ]
        )
    findings = json.loads(capsys.readouterr().out)["findings"]
    return exit_info.value.code, {finding["check"]: finding["verdict"] for finding in findings}


@pytest.mark.parametrize("world", ["minestudio", pytest.param("minerl", marks=requires_minerl)])
def test_fault_free_engine_passes(world, tmp_path, capsys):
    status, verdicts = run_doctor(world, Faults(), tmp_path / "report.md", capsys)
    assert status == 0
    checks = [f"world {world}", "camera", "slot positions", "lag", "server delay", "crafting", "counters"]
    checks += ["navigation by script", "navigation by disc"]
    scene_checks = ["scene", "chat", "sneaking", "sprinting", "respawn", "block queries", "fluids and fire"]
    assert verdicts == dict.fromkeys(checks, "ok") | (
        dict.fromkeys(scene_checks, "ok") if world == "minestudio" else {"scene": "unchecked"}
    )


def test_report_keeps_findings_from_before_engine_crash(tmp_path, capsys):
    status, verdicts = run_doctor(
        "minestudio", Faults(flip_yaw=True, die_after=100), tmp_path / "bug.md", capsys
    )
    assert (status, verdicts["camera"], verdicts["simulator"]) == (1, "failed", "failed")
    report = (tmp_path / "bug.md").read_text()
    assert "changed the reported yaw by -10.0°" in report
    assert "lost the connection" in report
    assert "bug-camera.png" in report and (tmp_path / "bug-camera.png").exists()


@pytest.fixture(scope="module")
def minestudio():
    with attach_client() as pair:
        yield pair


@pytest.mark.parametrize(
    ("faults", "checks", "failures"),
    [
        (Faults(moved_slot=(2, 0, 18)), check_controls, {"slot positions": "slot 2, but reached nothing"}),
        (
            Faults(flip_pitch=True),
            check_controls,
            {"camera": "reported pitch by -10.0°", "slot positions": "slot 0, but reached nothing"},
        ),
        (
            Faults(flip_frame=True, extra_lag=6, moved_slot=(3, -18, 0)),
            check_controls,
            {
                "camera": "should look down, but the image turned",
                "slot positions": "slot 2, but reached slot 3",
                "lag": "declares report_delay=4",
            },
        ),
        (Faults(moved_slot=(37, 18, 0)), check_stations, {"crafting": "crafting_table"}),
        (Faults(no_counter="use_item"), check_stations, {"counters": "use_item.furnace was not incremented"}),
        (Faults(server_delay=6), check_stations, {"server delay": "--set world.server_delay=6"}),
        (Faults(ignored_command="fill"), check_scene, {"scene": "did not build the scene"}),
        (
            Faults(
                ignored_command=r"sendCommandFeedback|night_vision 9",
                camera={"sneaking_eye_height": 1.62, "sprinting_field_of_view": 70},
                unlisted_blocks=("lava",),
            ),
            check_scene,
            {
                "chat": "Chat lines cover",
                "sneaking": "With the eyes at 1.27",
                "sprinting": "should be",
                "respawn": "as bright as before",
                "fluids and fire": "lava was set at",
            },
        ),
        (
            Faults(ignored_button="forward"),
            partial(check_navigation, settings=Settings()),
            {"navigation by script": "Try another --seed", "navigation by disc": "policy.navigation=script"},
        ),
    ],
    ids=[
        "hotbar slot",
        "pitch",
        "three at once",
        "grid slot",
        "counter",
        "delay",
        "scene",
        "five at once",
        "walking",
    ],
)
def test_fault_fails_only_corresponding_check(minestudio, faults, checks, failures):
    world, server = minestudio
    server.faults = faults
    failed = {
        finding.check: finding.detail for finding in checks(world, 0) if finding.verdict is Verdict.FAILED
    }
    assert failed.keys() == failures.keys()
    for check, detail in failures.items():
        assert detail in failed[check]


@pytest.mark.parametrize("faults", [Faults(voxel_origin="truncated"), Faults(flip_voxels=True)])
def test_wrong_block_offsets_fail_without_scene_confirmation(faults):
    with attach_client(faults=replace(faults, loading_ticks=1), confirm_scene=False) as (world, _):
        findings = {finding.check: finding for finding in check_scene(world, 0)}
    assert findings["block queries"].verdict is Verdict.FAILED
    assert "diamond_block was set at ~1 ~2 ~-3" in findings["block queries"].detail
