"""What the chat planner offers and tells its model: schemas, status, reflection, tools and validation."""

import json
from dataclasses import replace

import numpy as np
import pytest
from langchain_core.tools import tool
from support.chat_server import ChatServer, Reply, extract_images, extract_text

from rocket_agent.errors import InputError, PlanningError
from rocket_agent.game import Pose
from rocket_agent.graphs.planners.chat import ChatPlanner
from rocket_agent.graphs.planners.chat.records import PLANNER_CALLS_FILE
from rocket_agent.parts import Episode, PlayerStatus, SearchContext, Situation
from rocket_agent.spatial.memory import SpatialMemory
from rocket_agent.steps import STEP_TYPES, Goal, GoTo, Place, Store

FRAME = np.zeros((36, 64, 3), np.uint8)
MEMORY = SpatialMemory(
    visited_positions=[(10, 70, z) for z in range(-20, 21, 4)] + [(10, 58, 20)],
    sightings={"cow": [(4, 50)]},
    descent_start_y=70,
)
STATUS = PlayerStatus(Pose(10, 58, 20, yaw=90), 13, 20, 900, {"start": (10, 70, -20)}, MEMORY)
SITUATION = Situation(Goal(text="tidy up"), {"oak_log": 1}, frames={5: FRAME}, status=STATUS)
PLANKS = {"kind": "craft", "item": "#planks", "count": 4}
INFEASIBLE = {"kind": "craft", "item": "chest"}


def serialize_plan(*steps, **fields):
    return json.dumps({"steps": steps, **fields})


def create_planner(server, **options):
    """Return a planner for `server`, and the list that receives its events."""
    planner, events = ChatPlanner(base_url=server.url, **options), []
    planner.begin(Episode(0, None, lambda name, fields: events.append({"event": name, **fields})))
    return planner, events


def get_schema(request):
    return request["response_format"]["json_schema"]["schema"]


def list_offered_kinds(request):
    options = get_schema(request)["properties"]["steps"]["items"]["anyOf"]
    return [option["properties"]["kind"]["enum"][0] for option in options]


def test_every_step_kind_is_in_the_prompt_and_in_a_strict_schema():
    with ChatServer(serialize_plan()) as server:
        create_planner(server, tools=False)[0].plan(SITUATION)
    (request,) = server.requests
    assert list_offered_kinds(request) == list(STEP_TYPES)
    for step_type in STEP_TYPES.values():
        assert step_type.__doc__.splitlines()[0] in request["messages"][0]["content"]

    def check_node(node):
        assert not node.keys() & {"oneOf", "default", "discriminator", "prefixItems", "$ref"}
        if node.get("type") == "object":
            assert (node["additionalProperties"], node["required"]) == (False, list(node["properties"]))
        assert node.get("type") != "array" or "items" in node
        return node

    json.loads(json.dumps(get_schema(request)), object_hook=check_node)
    assert '"switch"' not in json.dumps(request)


def test_each_prompt_example_is_a_valid_plan():
    with ChatServer(serialize_plan()) as server:
        create_planner(server)[0].plan(SITUATION)
    examples = [message["content"] for message in server.requests[0]["messages"][1:-1]]
    assert len(examples) >= 10
    with ChatServer(*examples[1::2]) as server:
        planner, _ = create_planner(server, repairs=0)
        for request in examples[::2]:
            entries = request.splitlines()[0].removeprefix("Inventory: ").removeprefix("empty").split(", ")
            inventory = {entry.split()[1]: int(entry.split()[0]) for entry in entries if entry}
            assert planner.plan(replace(SITUATION, inventory=inventory))


def test_null_selects_the_default_unless_the_field_is_nullable():
    reply = serialize_plan(
        {"kind": "place", "item": "Oak Log", "target": "sand", "count": None, "at": None, "note": "extra"},
        {"kind": "go_to", "waypoint": "start", "east": None},
        {"kind": "store", "item": "dirt", "count": None},
    )
    with ChatServer(f'A draft: {{"steps": []}} {{oops}}. Final: {reply} {{"done": true}}') as server:
        plan = create_planner(server)[0].plan(replace(SITUATION, inventory={"oak_log": 1, "dirt": 5}))
    assert plan == [
        Place(item="oak_log", target="sand"),
        GoTo(waypoint="start"),
        Store(item="dirt", count=None),
    ]


def test_success_keeps_the_clauses_that_the_world_can_evaluate():
    clauses = [("has", "Planks"), ("killed", "dragons"), ("at", "the chest"), ("at", "start")]
    success = [{"kind": kind, "name": name} for kind, name in clauses]
    with ChatServer(serialize_plan(PLANKS, success=success)) as server:
        plan = create_planner(server, repairs=0)[0].plan(SITUATION)
    assert str(plan.success) == "has 1 #planks and at x -3..3, y 9..15, z -43..-37"


def test_request_describes_the_player_and_its_memory():
    with ChatServer(serialize_plan()) as server:
        create_planner(server)[0].plan(SITUATION)
    for expected_text in (
        "x 10, y 58, z 20, 12 blocks underground, facing west",
        "Health 13",
        "Ticks left: 900",
        "start (12 up, 40 north)",
        "cow (6 west, 30 south)",
        "Searched: x 10 to 10, y 58 to 70, z -20 to 20",
        "tick 5, 64 by 36 pixels",
    ):
        assert expected_text in extract_text(server.requests[0])


def test_reflection_follows_a_failure_and_is_traced_and_repeated():
    reply = serialize_plan(PLANKS, reflection="The log was too high.", reasoning="Use the one I hold.")
    with ChatServer(serialize_plan(PLANKS), reply) as server:
        planner, events = create_planner(server, tools=False)
        planner.plan(SITUATION)
        planner.plan(failed := replace(SITUATION, is_after_failure=True))
        restored, _ = create_planner(server, tools=False)
        restored.restore(json.loads(json.dumps(planner.snapshot())))
        restored.plan(failed)
    first_keys = [next(iter(get_schema(request)["properties"])) for request in server.requests]
    assert first_keys == ["reasoning", "reflection", "reflection"]
    assert ["too high" in extract_text(request) for request in server.requests] == [False, False, True]
    assert (events[-1]["reflection"], events[-1]["reasoning"]) == (
        "The log was too high.",
        "Use the one I hold.",
    )


@pytest.mark.parametrize(
    ("validation", "expected_item", "has_hint"),
    [("hints", "#planks", True), ("no_hints", "#planks", False), ("off", "chest", False)],
)
def test_validation_mode_controls_repairs(validation, expected_item, has_hint):
    with ChatServer(serialize_plan(INFEASIBLE), serialize_plan(PLANKS)) as server:
        (step,) = create_planner(server, validation=validation)[0].plan(SITUATION)
    assert (step.item, "needs 8 more" in extract_text(server.requests[-1])) == (expected_item, has_hint)


def test_withheld_step_and_tool_are_neither_offered_nor_accepted():
    script = (
        Reply(tool_calls=[("recipe", {"item": "stick"})]),
        serialize_plan({"kind": "obtain", "item": "stick"}),
        serialize_plan(PLANKS),
    )
    with ChatServer(*script) as server:
        plan = create_planner(server, withhold="Obtain, recipe", validation="off")[0].plan(SITUATION)
    first, second, third = server.requests
    assert ("tools" in first, '"obtain"' in json.dumps(first["messages"]), plan[0].kind) == (
        False,
        False,
        "craft",
    )
    assert "obtain" not in list_offered_kinds(first)
    assert "Unknown tool" in extract_text(second)
    assert "`obtain` steps are not available" in extract_text(third)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"withhold": "obtian"}, "Did you mean 'obtain'"),
        ({"validation": "none"}, "validation mode"),
        ({"max_tool_rounds": -1}, "at least 0"),
        ({"model_options": {"timeout": 1}}, "cannot set timeout"),
    ],
)
def test_invalid_option_raises_input_error(options, message):
    with pytest.raises(InputError, match=message):
        ChatPlanner(**options)


def test_extra_tool_and_tracker_are_called_and_never_offered_with_a_schema():
    @tool
    def count_visitors(village: str) -> int:
        """Count the visitors of a village."""
        return len(village)

    class WholeFrameTracker:
        def start(self, frame, cue):
            return np.ones(frame.shape[:2], bool)

    calls = [("track", {"x": 1, "y": 1}), ("count_visitors", {"village": "Oakton"}), ("count_visitors", {})]
    situation = replace(SITUATION, tracker=WholeFrameTracker(), frame_history={5: FRAME})
    with ChatServer(Reply(tool_calls=calls), "Not JSON.", serialize_plan(PLANKS)) as server:
        create_planner(server, extra_tools=[count_visitors])[0].plan(situation)
    *results, image_message = server.requests[1]["messages"][-4:]
    assert (json.loads(results[0]["content"])["pixels"], results[1]["content"]) == (36 * 64, "6")
    assert "village: Field required" in results[2]["content"]
    assert (image_message["role"], len(extract_images(server.requests[1]))) == ("user", 2)
    offers = [("tools" in request, "response_format" in request) for request in server.requests]
    assert offers == [(True, False), (True, False), (False, True)]


def test_endless_tool_calls_end_after_bounded_rounds():
    with ChatServer(Reply(tool_calls=[("recipe", {"item": "stick"})])) as server:
        planner, _ = create_planner(server, max_tool_rounds=2, repairs=1)
        with pytest.raises(PlanningError, match="max_tool_rounds"):
            planner.plan(SITUATION)
    assert len(server.requests) == 4


def test_text_only_planner_sends_strings_and_offers_no_marks_or_advice():
    with ChatServer(serialize_plan()) as server:
        planner, _ = create_planner(server, max_images=0, tools=False)
        planner.plan(SITUATION)
        assert planner.choose_view("cow", [FRAME] * 4) is None
    (request,) = server.requests
    assert all(isinstance(message["content"], str) for message in request["messages"])
    assert "mark" not in json.dumps(request)


def test_search_question_has_headings_and_history():
    search = SearchContext(replace(STATUS, pose=Pose(10, 70, 20)), [0, 90, 180, 270], 150)
    with ChatServer('{"reasoning": "Forest.", "view": 3}') as server:
        assert create_planner(server)[0].choose_view("oak log", [FRAME] * 4, search) == 3
    (request,) = server.requests
    for expected_text in (
        "View 0, facing south (not visited)",
        "View 2, facing north (already visited)",
        "150",
    ):
        assert expected_text in extract_text(request)


def test_search_advice_has_its_own_limit_and_never_fails():
    script = (
        Reply('{"view": 9}', usage=(10**6, 1)),
        Reply(status=402),
        '{"view": 1}',
        serialize_plan(PLANKS),
    )
    with ChatServer(*script) as server:
        planner, events = create_planner(server, max_calls=1, max_search_calls=3)
        assert [planner.choose_view("cow", [FRAME] * 2) for _ in range(4)] == [None, None, 1, None]
        assert len(planner.plan(SITUATION)) == 1
    assert (len(server.requests), events[-1]["input_tokens"], events[-1]["output_tokens"]) == (4, 100, 20)


def test_replay_follows_the_decisions_of_a_0_1_0_recording(tmp_path):
    """0.1.0 rejected an approach without `until` before another step, and accepted any last step without."""
    approach = {"kind": "interact", "interaction": "approach", "target": "tree", "until": None, "mark": None}
    hunt = {**approach, "interaction": "hunt", "target": "cow"}
    question = ["system: You plan", "human: Goal"]
    records = [
        (question, serialize_plan(approach, PLANKS)),
        ([*question, "ai: ...", "human: That reply cannot be used"], serialize_plan(PLANKS)),
        (question, serialize_plan(hunt, reasoning="", impossible=None)),
    ]
    lines = [
        json.dumps({"format": 1, "purpose": "plan", "request": request, "reply": {"content": reply}})
        for request, reply in records
    ]
    (tmp_path / PLANNER_CALLS_FILE).write_text("\n".join(lines))
    planner = ChatPlanner(replay=tmp_path)
    assert [list(map(str, planner.plan(SITUATION))) for _ in range(2)] == [["craft 4 #planks"], ["hunt cow"]]
