import csv
import json
import shutil

import numpy as np
import pytest
from support.stored_evals import make_result, write_eval

from rocket_agent.cli import main
from rocket_agent.errors import InputError
from rocket_agent.evals import EvalStore, compare_evals, write_report
from rocket_agent.evals.intervals import compute_wilson_interval
from rocket_agent.evals.pages import EPISODE_PAGE, render_episode_page
from rocket_agent.evals.store import EpisodeKey
from rocket_agent.runs.video import VideoWriter
from rocket_agent.tasks import Task

MARKUP_TEXT = '=1+1 "><img src=x onerror="document.title=1"> [red]'
PICKAXE_TASK = Task(name="pick", goal="wooden pickaxe", published={"ROCKET-1": 0.75}, caveats=(MARKUP_TEXT,))


def run_command(capsys, *arguments):
    with pytest.raises(SystemExit) as exit_info:
        main(list(map(str, arguments)))
    return exit_info.value.code, capsys.readouterr().out


@pytest.fixture
def store(tmp_path):
    picks = [
        make_result(
            0, "success", ticks=300, milestones={"stick": 200, "oak_log": 50}, tokens={"planner": 70}
        ),
        make_result(
            1, "success", ticks=500, milestones={"stick": 400, "oak_log": 90}, tokens={"planner": 30}
        ),
        make_result(2, "timeout", stage="explore", milestones={"oak_log": 700}, reason=MARKUP_TEXT),
        make_result(3, "failure", stage="craft"),
        make_result(4, "error", stage="execute", milestones={"oak_log": 1}),
    ]
    free = Task(name="free", goal="look around")
    return write_eval(
        tmp_path / "eval", {"pick": picks, "easy": "SS", "free": "UT", "down": "EE"}, [PICKAXE_TASK, free]
    )


def test_rates_exclude_errors_and_unscored_tasks(store):
    scores = write_report(store)
    pick = scores.tasks["pick"]
    assert (pick.runs, pick.errors, pick.rate, pick.interval) == (5, 1, 0.5, compute_wilson_interval(0.5, 4))
    assert (pick.median_ticks, pick.tokens) == (400, {"planner": 100})
    assert pick.failure_stages == {"explore": 1, "craft": 1}
    assert [(item, *dict(each).values()) for item, each in pick.milestones.items()] == [
        ("oak_log", 3, 90),
        ("stick", 2, 300),
    ]
    assert (scores.tasks["free"].rate, scores.tasks["free"].failure_stages, scores.tasks["down"].rate) == (
        None,
        {},
        None,
    )
    assert (scores.rate, scores.errors, scores.seeds, scores.published) == (0.75, 3, "0..4", {})


def test_table_json_and_csv_match_and_escape_text(store, capsys):
    status, table = run_command(capsys, "report", store.directory)
    assert status == 0
    assert ["pick", "2/4", "0.50", "0.15–0.85", "1", "400", "0.75"] in map(str.split, table.splitlines())
    assert all(text in table for text in ("Measured in Minecraft: ROCKET-1", "unscored", MARKUP_TEXT))
    summary = json.loads(run_command(capsys, "report", store.directory, "--json")[1])
    assert summary == json.loads((store.directory / "report.json").read_text())

    tasks, episodes = (
        list(csv.DictReader((store.directory / name).read_text().splitlines()))
        for name in ("tasks.csv", "episodes.csv")
    )
    assert (tasks[0]["rate"], tasks[0]["world"], tasks[0]["in Minecraft: ROCKET-1"]) == (
        "0.5",
        "voxel",
        "0.75",
    )
    assert (len(episodes), episodes[2]["reason"], episodes[2]["milestones.oak_log"]) == (
        11,
        f"'{MARKUP_TEXT}",
        "700",
    )


def test_corrupt_episode_fails_report_and_is_not_reused(store):
    (store.get_episode_directory(EpisodeKey("pick", 1)) / "result.json").write_text('{"goal": "sti')
    with pytest.raises(InputError, match=r"pick/1/result\.json is damaged"):
        write_report(store)
    assert [
        key.seed for key in store.load_reusable_results(EpisodeKey("pick", seed) for seed in range(6))
    ] == [0, 2, 3]


def test_directory_with_only_errors_accepts_new_settings(tmp_path):
    write_eval(tmp_path, {"pick": "EE"}, options={"planner": {"base_url": "http://localhots"}})
    corrected = write_eval(tmp_path, {"pick": "S"}, options={"planner": {"api_key": "sk-very-secret"}})
    assert corrected.list_keys() == [("pick", 0)]
    assert "very-secret" not in (tmp_path / "eval.json").read_text()


def test_option_string_and_number_compare_equal(tmp_path):
    write_eval(tmp_path, {"a": "S"}, options={"tracker": {"size": 256}})
    assert len(write_eval(tmp_path, {"b": "S"}, options={"tracker": {"size": "256"}}).load_results()) == 2


def test_compare_pairs_the_seeds_that_have_a_verdict_in_both(tmp_path, capsys):
    slow_results = [make_result(seed, "success", ticks=110 + seed) for seed in range(7)]
    first = write_eval(tmp_path / "a", {"mixed": "SFFTSEF", "quick": slow_results, "pick": "S", "own": "S"})
    second = write_eval(
        tmp_path / "b", {"mixed": "SSSSFS", "quick": "S" * 7, "pick": "S"}, [PICKAXE_TASK], tracker="oracle"
    )
    comparison = compare_evals(first, second)
    mixed, quick = comparison.tasks["mixed"], comparison.tasks["quick"]
    assert (mixed.pairs, mixed.first, mixed.second, mixed.only_first, mixed.only_second) == (
        5,
        0.4,
        0.8,
        1,
        3,
    )
    assert (mixed.seeds_only_first, mixed.seeds_only_second) == ([4], [1, 2, 3])
    assert mixed.interval[0] < 0 < mixed.difference == 0.4 < mixed.interval[1]
    assert -16 < quick.ticks_interval[0] < quick.ticks_difference == -13 < quick.ticks_interval[1] < -10
    assert comparison.overall.pairs == 12
    assert comparison.left_out == {
        "pick": "the two evals define it differently",
        "own": "only one eval has it",
    }
    status, table = run_command(capsys, "compare", first.directory, second.directory)
    assert (status, "+0.40" in table, "tracker oracle" in table) == (0, True, True)
    assert "mixed: only A succeeded on seed 4\nmixed: only B succeeded on seeds 1, 2, 3\n" in table
    assert (
        run_command(capsys, "compare", first.directory, write_eval(tmp_path / "c", {"new": "S"}).directory)[0]
        == 2
    )
    assert run_command(capsys, "compare", first.directory, tmp_path)[0] == 2


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_report_and_episode_pages_render_in_chromium(store, tmp_path):
    playwright_api = pytest.importorskip("playwright.sync_api")
    with VideoWriter(tmp_path / "video.mp4") as video:
        for shade in range(60):
            video.write(np.full((360, 640, 3), shade, np.uint8))
    trace = [{"tick": 0, "event": "step", "step": MARKUP_TEXT}, {"tick": 40, "event": "end"}]
    files = {
        "video.mp4": (tmp_path / "video.mp4").read_bytes(),
        "trace.jsonl": "\n".join(map(json.dumps, trace)).encode(),
    }
    timeout = store.load_results()["pick", 2]
    store.save_episode(
        EpisodeKey("pick", 2),
        timeout,
        files | {EPISODE_PAGE: render_episode_page(store, PICKAXE_TASK, timeout, files)},
    )
    write_report(EvalStore(store.directory))

    with playwright_api.sync_playwright() as playwright:
        # Chromium's own background requests are made to fail before they leave the machine.
        offline = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND"]
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=offline).new_page()
        page_errors, requests = [], []
        page.on("pageerror", lambda error: page_errors.append(error))
        page.on("request", lambda request: requests.append(request.url))
        page.goto((store.directory / "report.html").as_uri())

        row = page.locator("#success tbody tr").first
        scale, dot, diamond = (row.locator(part).bounding_box() for part in (".scale", ".dot", ".diamond"))
        positions = [(mark["x"] + mark["width"] / 2 - scale["x"]) / scale["width"] for mark in (dot, diamond)]
        assert positions == pytest.approx([0.5, 0.75], abs=0.01)
        assert "ROCKET-1, measured in Minecraft" in page.inner_text("#success")
        assert MARKUP_TEXT in page.inner_text("footer")
        assert page.locator("img").count() == 0

        page.locator(".episodes .timeout").first.click()
        page.wait_for_function("document.querySelector('video').readyState >= 2")
        page.get_by_role("button", name="40").click()
        assert page.evaluate("document.querySelector('video').currentTime") == pytest.approx(2, abs=0.05)
        assert "end" in page.inner_text("#trace .now")
        assert MARKUP_TEXT in page.inner_text("#trace")
        assert page.locator("img").count() == 0
    assert not page_errors
    assert all(url.startswith(("file:", "data:")) for url in requests)
