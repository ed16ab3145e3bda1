import pytest

from rocket_agent.errors import InputError
from rocket_agent.steps import Place, Store
from rocket_agent.studio.step_forms import parse_step_form


def test_fields_are_parsed_as_text_null_or_lists():
    assert parse_step_form("store", {"item": "Oak Logs", "count": "Null"}) == Store(
        item="oak_log", count=None
    )
    assert parse_step_form("place", {"item": "dirt", "at": "[[1, 0, 0]]"}) == Place(
        item="dirt", at=[(1, 0, 0)]
    )


@pytest.mark.parametrize("fields", [{"item": "null"}, {"item": "dirt", "count": "many"}, {"item": "[dirt"}])
def test_invalid_fields_are_refused(fields):
    with pytest.raises(InputError):
        parse_step_form("drop", fields)
