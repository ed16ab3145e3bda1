"""Checks that a part meets the agent's contract. Call them from your own tests, with any test runner.

def test_my_localizer():
    check_localizer(MyLocalizer())
"""

from rocket_agent.conformance.clip import Clip
from rocket_agent.conformance.graph_checks import check_graph
from rocket_agent.conformance.harness import ConformanceError
from rocket_agent.conformance.perception_checks import check_localizer, check_policy, check_tracker
from rocket_agent.conformance.planning_checks import check_explorer, check_planner
from rocket_agent.conformance.worlds import check_world

__all__ = [
    "Clip",
    "ConformanceError",
    "check_explorer",
    "check_graph",
    "check_localizer",
    "check_planner",
    "check_policy",
    "check_tracker",
    "check_world",
]
