import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from wherenext.app.problem import Problem
from wherenext.app.recommendations.response import MAX_SHOWN, read_cursor, write_cursor


@given(st.lists(st.integers(0, 10**6), min_size=1, unique=True))
@example(list(range(900, 0, -7)))
def test_a_cursor_holds_the_places_shown_and_the_order_of_the_latest(keys):
    shown = read_cursor(write_cursor(keys), 10**6 + 1)
    assert sorted(shown) == sorted(keys)
    assert list(shown[-10:]) == keys[-10:]


@pytest.mark.parametrize("shown", [[7, 10**6], range(MAX_SHOWN + 1)])
def test_a_cursor_beyond_the_catalogue_or_the_limit_is_refused(shown):
    with pytest.raises(Problem):
        read_cursor(write_cursor(shown), 10**6)
