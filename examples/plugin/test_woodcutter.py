from woodcutter import Bark, Cookbook

from rocket_agent.conformance import check_localizer, check_planner


def test_planner_conformance():
    check_planner(Cookbook(), goals=["wooden pickaxe", "12 sticks", "3 logs"])


def test_localizer_conformance():
    check_localizer(Bark())
