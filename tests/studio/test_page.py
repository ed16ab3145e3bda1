"""The page, in Chromium."""

import json
import shutil
import time
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

import pytest
from support.chat_server import ChatServer
from support.studio import BIRCH, FLOOR, OAK, SKY, TWO_LOGS, TWO_QUESTIONS, serve_studio

from rocket_agent import Agent
from rocket_agent.runs.recorder import read_run
from rocket_agent.settings import ASSIST_NAMES

MARKUP_TEXT = "<img src=x onerror=alert(1)><b>bold</b>"
MINE_LOG_STEP = {"kind": "interact", "interaction": "mine", "target": "oak log"}
READ_FILES_ONLY_AFTER_START = """() => {
    const started = new Promise((resolve) => addEventListener("submit", resolve));
    File.prototype.text = function () { return started.then(() => Blob.prototype.text.call(this)); };
}"""


@pytest.fixture(scope="module")
def browser():
    playwright_api = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Chromium")
    # Chromium's own background requests are made to fail before they leave the machine.
    offline = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    with playwright_api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=offline)


@pytest.fixture
def studio(tmp_path):
    with serve_studio(tmp_path / "runs") as studio:
        yield studio


@pytest.fixture
def page(browser, studio):
    """Fails the test on a script error, a CSP violation or a request to another origin."""
    page_errors = []
    page = browser.new_page(viewport={"width": 1024, "height": 600})
    page.set_default_timeout(120_000)
    page.on("pageerror", lambda error: page_errors.append(error))
    page.on(
        "console", lambda message: "Content Security" in message.text and page_errors.append(message.text)
    )
    page.on(
        "request",
        lambda request: request.url.startswith((studio.url, "data:")) or page_errors.append(request.url),
    )
    page.goto(studio.token_url)
    yield page
    page.close()
    assert not page_errors


def wait_for_text(page, selector, text):
    page.locator(selector).filter(has_text=text).first.wait_for()


def get_screen_position(page, pixel):
    box = page.locator("#screen").bounding_box()
    scale = box["width"] / 640
    return box["x"] + (pixel[0] + 0.5) * scale, box["y"] + (pixel[1] + 0.5) * scale


def click_pixel(page, pixel, **options):
    page.mouse.click(*get_screen_position(page, pixel), **options)


@contextmanager
def delay_requests(page, route):
    """Block the page's requests to `route` until the context exits."""
    requests, pattern = [], f"**/api/{route}?*"
    page.route(pattern, lambda request: requests.append(request))
    yield
    page.unroute(pattern)  # releases the requests


def read_person_events(studio):
    (directory,) = studio.runs.iterdir()
    return [event for event in read_run(directory).events() if event["event"] == "person"]


def open_form(page, yaml):
    page.click("#new-run")
    page.check("[name=source][value=yaml]")
    page.set_input_files(
        "[name=file]", {"name": "task.yaml", "mimeType": "text/yaml", "buffer": yaml.encode()}
    )
    page.check("[name=flat_out]")


def test_custom_graph_and_assists_are_drawn_and_forked(page, studio, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "examples")
    graph_name = "reflective_graph:build_reflective_graph"
    open_form(page, TWO_LOGS + "goal: oak log")
    page.fill("[name=graph]", graph_name)
    page.select_option("[name=stack]", "oracle")
    page.uncheck("[name=assists][value=hopping]")
    page.fill("[name=max_ticks]", "3")
    page.click("[name=start]")
    wait_for_text(page, "#notice", "Out of time")
    graph = import_module("reflective_graph").build_reflective_graph().compile().get_graph()
    nodes = page.eval_on_selector_all("[data-node]", "nodes => nodes.map((node) => node.dataset.node)")
    edges = page.eval_on_selector_all("#diagram > path", "paths => paths.map((path) => ({...path.dataset}))")
    assert set(nodes) == graph.nodes.keys() - {"__start__", "__end__"}
    assert nodes[nodes.index("verify") + 1] == "reflect"
    assert {(edge["sourceNode"], edge["targetNode"]) for edge in edges} == {
        (edge.source, edge.target) for edge in graph.edges if edge.source in nodes and edge.target in nodes
    }
    (run,) = map(read_run, studio.runs.iterdir())
    assert (run.result.parts["graph"], set(ASSIST_NAMES) - set(run.result.assists)) == (
        graph_name,
        {"hopping"},
    )

    page.get_by_role("link", name="Review").click()
    wait_for_text(page, "#past-facts", graph_name)
    page.click("#fork")
    assert page.input_value("[name=graph]") == graph_name and not page.is_checked("[value=hopping]")
    page.fill("[name=graph]", "default")
    page.uncheck("[name=assists][value=pouring]")
    page.click("[name=start]")
    page.locator("[data-node=reflect]").wait_for(state="detached")
    wait_for_text(page, "[data-node]", "verify")
    fork = read_run(studio.runs / studio.wait_for_state(status="ended")["name"])
    assert set(ASSIST_NAMES) - set(fork.result.assists) == {"hopping", "pouring"}


def test_opening_a_run_renders_its_deferred_video(page, studio):
    with Agent("oracle") as agent:
        agent.run("stick", max_ticks=4, out=studio.runs / "deferred", video="deferred")
    with delay_requests(page, "video"):
        page.goto(f"{studio.url}/#run/deferred")
        wait_for_text(page, "#no-video", "Rendering the video of 4 ticks")
    page.wait_for_function("() => document.querySelector('video').duration === 0.25")
    assert page.is_hidden("#no-video") and read_run(studio.runs / "deferred").video


def test_tab_without_token_connects_after_another_tab_stores_it(browser, tmp_path):
    with browser.new_context() as browser_context:
        browser_context.set_default_timeout(120_000)
        tab, other, port = browser_context.new_page(), browser_context.new_page(), 0
        for _ in ("start", "restart"):
            with serve_studio(tmp_path, port=port) as studio:
                if not port:
                    tab.goto(studio.url, wait_until="commit")
                wait_for_text(tab, "#offline", "Open the address")
                other.goto(studio.token_url)
                tab.locator("#offline").wait_for(state="hidden")
                wait_for_text(tab, "#notice", "Plan, point")
                assert other.evaluate("location.href") == f"{studio.url}/"
                port = int(studio.url.rpartition(":")[2])


def test_prompt_on_earlier_frame_after_page_reload(page, studio):
    open_form(page, TWO_LOGS + "goal: birch log")
    page.check("[name=free_play]")
    page.fill("[name=policy]", "teachr")
    page.click("[name=start]")
    wait_for_text(page, "dialog .problem", "Did you mean 'teacher'")
    page.fill("[name=policy]", "teacher")
    page.click("[name=start]")
    wait_for_text(page, "#status", "Your turn")
    page.locator("dialog").wait_for(state="hidden")
    page.keyboard.press("ArrowRight")
    wait_for_text(page, "#clock", "tick 4 ")

    page.reload()
    wait_for_text(page, "#graph .active", "guided")
    page.fill("#rewind", "-4")
    click_pixel(page, OAK)
    page.click("#dots i")  # removes the point
    click_pixel(page, BIRCH)
    click_pixel(page, FLOOR, button="right")
    page.locator("#note").wait_for(state="hidden")  # it has been segmented
    read_pixel_script = (
        "([x, y]) => [...document.querySelector('#preview').getContext('2d').getImageData(x, y, 1, 1).data]"
    )
    red, _, blue, _ = page.evaluate(read_pixel_script, BIRCH)
    assert red > blue + 50  # amber, over white bark
    page.keyboard.press("Enter")
    wait_for_text(page, "#notice", "Success")
    wait_for_text(page, "#inventory", "birch log")

    turn, prompt = read_person_events(studio)
    assert (turn["right"], prompt["frame"], prompt["interaction"]) == (40, 0, "mine")
    assert prompt["cue"]["points"] == [pytest.approx(BIRCH, abs=1)]
    assert prompt["cue"]["negatives"] == [pytest.approx(FLOOR, abs=1)]


def test_no_input_is_lost_while_responses_are_delayed(page, studio):
    with delay_requests(page, "catalog"):
        page.reload()
        assert page.is_disabled("#new-run")
    page.evaluate(READ_FILES_ONLY_AFTER_START)
    open_form(page, TWO_LOGS + "goal: birch log")
    page.check("[name=free_play]")
    page.uncheck("[name=flat_out]")  # so that a turn outlasts the key presses
    page.click("[name=start]")
    wait_for_text(page, "#status", "Your turn")
    page.locator("dialog").wait_for(state="hidden")
    page.keyboard.press("ArrowRight")
    page.keyboard.press("ArrowLeft")
    page.keyboard.press("ArrowRight")
    studio.wait_for_state(status="pointing", tick=12)
    studio.post_action("flat-out")
    page.locator("#flat-out:checked").wait_for()

    with delay_requests(page, "live/preview"):
        page.fill("#rewind", "-12")
        page.mouse.move(*get_screen_position(page, SKY))
        page.mouse.down()
    page.locator("#preview").wait_for()  # the earlier frame appears during a click
    with delay_requests(page, "live/preview"):
        page.mouse.up()
        assert page.locator("#dots i").count() == 1
        page.keyboard.press("Enter")
    wait_for_text(page, "#note", "finds nothing")  # so that Go is dropped
    page.click("#dots i")
    with delay_requests(page, "live/preview"):
        click_pixel(page, BIRCH)
        page.keyboard.press("Enter")
        page.keyboard.press("Enter")
    wait_for_text(page, "#notice", "Success")
    *turns, prompt = read_person_events(studio)
    assert [turn["right"] for turn in turns] == [40, -40, 40]
    assert prompt["cue"]["points"] == [pytest.approx(BIRCH, abs=1)]
    assert page.is_hidden("#toast")


def test_double_click_answers_one_question(page, studio):
    open_form(page, TWO_LOGS + TWO_QUESTIONS)
    page.click("[name=start]")
    wait_for_text(page, "#notice", "First?")
    page.get_by_role("button", name="Approve").click()
    wait_for_text(page, "#notice", "Second?")
    page.locator("#notice .primary:enabled").hover()
    page.mouse.down(click_count=2)  # the second click of a slow double click
    page.mouse.up(click_count=2)
    page.get_by_role("button", name="Refuse").click(timeout=20_000)
    assert studio.wait_for_state(status="ended")["reason"] == "b: It was not approved."
    assert page.is_hidden("#toast")


def test_edited_file_is_read_again(page, tmp_path):
    page.click("#new-run")
    page.check("[name=source][value=yaml]")
    for text in ("goal: stick", "goal: bowl"):
        (tmp_path / "task.yaml").write_text(text)
        page.set_input_files("[name=file]", tmp_path / "task.yaml")
        pytest.importorskip("playwright.sync_api").expect(page.locator("[name=yaml]")).to_have_value(text)


@pytest.mark.parametrize("method", ["button", "escape"])
def test_cancel_during_loading_starts_nothing(page, studio, tmp_path, method):
    block_file = tmp_path / "loading"
    open_form(page, TWO_LOGS + TWO_QUESTIONS)
    page.fill("[name=localizer]", "support.studio:SlowLocalizer")
    page.fill("[name=options]", f"localizer.block_file={block_file}")
    with page.expect_response("**/api/live/cancel?*"):
        if method == "button":
            with delay_requests(page, "live/start"):  # cancelled before the page knows the run's number
                page.click("[name=start]")
                page.click("[name=cancel]")
        else:
            page.click("[name=start]")
            wait_for_text(page, "#notice", "Loading")
            page.keyboard.press("Escape")
    deadline = time.monotonic() + 120
    while studio.session.publisher.latest_update.state["status"] == "loading" and time.monotonic() < deadline:
        block_file.unlink(missing_ok=True)
        time.sleep(0.02)
    wait_for_text(page, "#notice", "cancelled while loading")
    assert not any(studio.runs.iterdir())


def test_approve_review_and_fork_escape_user_text(page, studio):
    steps = {"chop": {"goal": MARKUP_TEXT, "approve": MARKUP_TEXT}}
    plan = {"steps": [{**MINE_LOG_STEP, "until": {"kind": "mined", "name": "oak_log", "count": 1}}]}
    with ChatServer(MARKUP_TEXT, json.dumps(plan), '{"steps": []}') as model:
        open_form(page, f"{TWO_LOGS}description: {MARKUP_TEXT}\nsteps: {json.dumps(steps)}")
        page.fill("[name=planner]", "openai:gpt-4o")
        page.fill("[name=options]", f"planner.base_url={model.url}\n")
        page.click("[name=start]")
        for selector in ("#notice", "#goal", "#task .waiting"):
            wait_for_text(page, selector, MARKUP_TEXT)
        page.get_by_role("button", name="Approve").click()
        page.get_by_role("link", name="Review").click()

        page.locator("#trace button", has_text="model call").first.click()
        wait_for_text(page, "#call-prompt", MARKUP_TEXT)
        assert page.inner_text("#call-reply") == MARKUP_TEXT
        assert page.locator("img:not(.icon, #live-map, #map-card > a > img)").count() == 0
        page.fill("#scrub", "40")
        assert page.evaluate("document.querySelector('video').currentTime") == pytest.approx(2, abs=0.05)
        wait_for_text(page, "#call-reply", '"oak log"')

        page.click("#fork")
        page.fill("[name=explorer]", "none")
        page.fill("[name=max_ticks]", "10")
        page.click("[name=start]")
        wait_for_text(page, "#notice", "Out of time")
    page.click("#to-runs")
    page.locator("#run-list a", has_text="timeout").click()
    page.get_by_role("link", name="Forked from").click()
    wait_for_text(page, "#past-facts", "unverified")
    (fork,) = map(read_run, studio.runs.glob("*-fork-*"))
    assert (fork.result.parts["explorer"], fork.result.parts["planner"]) == ("none", "openai:gpt-4o")


def test_person_crafts_in_free_play_with_keys_after_clicks(page, studio):
    page.click("#new-run")
    page.fill("[name=goal]", "wooden pikaxe")
    page.check("[name=free_play]")
    page.click("[name=start]")
    wait_for_text(page, "dialog .problem", "Did you mean 'wooden_pickaxe'")
    page.click("[name=policy]")
    assert page.input_value("[name=policy]") == "teacher"
    page.click("[name=cancel]")
    open_form(page, "goal: 4 sticks\nscene: {inventory: {oak_planks: 2}}")
    page.click("[name=start]")
    wait_for_text(page, "#status", "Your turn")
    page.locator("dialog").wait_for(state="hidden")

    page.click("#interactions [value=use]")
    page.keyboard.press("ArrowRight")
    studio.wait_for_state(status="pointing", tick=4)
    assert page.is_checked("#interactions [value=use]")
    page.route("**/api/live/prompt?*", lambda route: route.fulfill(status=400, json={"error": "Refused."}))
    page.locator("#pointing:enabled").wait_for()
    click_pixel(page, FLOOR)
    page.click("#go")
    wait_for_text(page, "#toast", "Refused.")
    assert page.locator("#dots i").count() == 1
    page.select_option("#step-kind", "craft")
    page.fill("#step-fields [name=item]", "Sticks")
    page.keyboard.press("Enter")
    wait_for_text(page, "#notice", "Success")


def test_run_list_filters_and_stays_current(page, studio):
    page.goto(f"{studio.url}/#runs")
    with Agent("oracle") as agent:
        for name, goal, seed in (("z", "stick", 1), ("a", "bowl", 2)):
            agent.run(goal, seed, max_ticks=1, out=studio.runs / name, video=False)
    wait_for_text(page, "#count", "2")
    assert page.locator("#run-list small").all_inner_texts() == ["a", "z"]
    for field, text, count in (
        ("seed", "1", "1"),
        ("goal", "Bowl", "None"),
        ("seed", "", "1"),
        ("part", "=sam2", "None"),
    ):
        page.fill(f"[data-field={field}]", text)
        wait_for_text(page, "#count", count)
    page.goto(f"{studio.url}/#run/a")
    wait_for_text(page, "#past-origin", "a · tick limit 1, not 24,000")


def test_map_is_shown_live_and_for_a_past_run(page, studio):
    task = "steps: {find: {interact: approach, target: bricks}}\nmax_ticks: 9999\n"
    task += "scene: {commands: [/setblock 1 1 1 bricks]}"
    studio.post_action("start", yaml=task)
    page.check("#show-map")
    page.wait_for_selector("#live-map:visible")
    page.wait_for_selector(r"#clock:text-matches('tick \\d\\d')")  # the first scan is in the map
    page.click("#stop")
    page.click("text=Review")
    page.wait_for_function("() => document.querySelector('#map-card img').naturalWidth === 720")
