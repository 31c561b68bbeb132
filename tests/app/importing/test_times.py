from datetime import UTC, datetime, timedelta, timezone

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.app.importing.results import read, refusal
from wherenext.app.importing.formats import base
from wherenext.app.importing.options import DEFAULTS
from wherenext.app.importing.timestamps import TimeReader


@pytest.fixture
def times(file):
    return lambda *cells: file("user_id\tpoi_id\ttime\n" + "".join(f"u\tp\t{c}\n" for c in cells))


def instants(path, **flags):
    return [time for _, _, time, _ in read(path, **flags)[0]]


SPELLINGS = [
    *("2024-03-14T18:05:00Z", "2024-03-14 18:05", "2024-03-14T18:05:00.000", "2024/3/14 18:05:00"),
    *("2024-03-14T20:05:00+02:00", "2024-03-14 23:35:00 +0530", "2024-03-14 13:05:00-05"),
    *("2024-03-14 18:05:00 UTC", "20240314T180500Z", "20240314180500", "14.03.2024 18:05"),
    *("3/14/2024 6:05 PM", "14-Mar-24 18:05", "March 14th, 2024 at 6:05\u202fp.m."),
    *("Thu, 14 Mar 2024 18:05:00 GMT", "Thu Mar 14 18:05:00 +0000 2024", "14 Mar 2024 19:05 GMT+1"),
    *("1710439500", "1710439500.0", "1710439500000", "1710439500000000", "1710439500000000000"),
]


@pytest.mark.parametrize("cell", SPELLINGS)
def test_the_usual_spellings_are_one_instant(times, cell):
    assert instants(times("2024-03-14T18:05:00Z", cell)) == ["2024-03-14 18:05:00"] * 2
    assert instants(times(cell)) == ["2024-03-14 18:05:00"]


@pytest.mark.parametrize(
    "cell",
    [
        *("soon", "2024-02-30", "2024-03-14 25:00", "2024-03-14 18:05 EST", "18:05", "March 2024"),
        *(
            "45365",
            "1.71044E+09",
            "202403141805",
            "1969-12-31",
            "2999-01-01",
            "9" * 30,
            "-5",
            "NaN",
        ),
    ],
)
def test_what_is_not_a_possible_time_is_refused(times, cell):
    assert f"line 3: timestamp '{cell}'" in refusal(times("2024-03-14T18:05:00Z", cell))


def test_one_date_anywhere_in_the_file_tells_day_from_month(times, monkeypatch):
    monkeypatch.setattr(base, "BLOCK_CHARACTERS", 20)
    unclear = ["01/02/2024"] * 5
    assert instants(times(*unclear, "13/02/2024"))[0] == "2024-02-01 00:00:00"
    assert instants(times(*unclear, "02/13/2024"))[0] == "2024-01-02 00:00:00"
    assert "%d/%m/%Y or %m/%d/%Y" in refusal(times(*unclear))
    assert "line 9" in refusal(times(*unclear, "13/02/2024", "14/02/2024", "02/13/2024"))
    assert instants(times("30/03/99", "01/03/99"))[1] == "1999-03-01 00:00:00"
    assert "year first" in refusal(times("2024-03-14 18:05:00", "24-03-14 18:05:00"))


@pytest.mark.parametrize(
    ("cell", "pattern"),
    [
        ("01/02/2024 18:00", "%d/%m/%Y"),
        ("02.01.24 6:00 PM", "%m/%d/%y"),
        ("01/02/2024 18:00", "%d/%m/%Y %H:%M"),
        ("202402011800", "%Y%m%d%H%M"),
        ("45323.75", "excel"),
        ("45323 18:00:00", "excel"),
        ("1706810400", "unix"),
    ],
)
def test_a_format_settles_it(times, cell, pattern):
    assert instants(times(cell), date_format=pattern) == ["2024-02-01 18:00:00"]


def test_a_zone_applies_only_to_times_that_name_none(times):
    path = times("2024-07-01 12:00", "2024-01-01T12:00:00", "2024-07-01T12:00:00Z", "1719835200")
    assert [time[11:13] for time in instants(path, timezone="Europe/Paris")] == [
        "10",
        "11",
        "12",
        "12",
    ]


def test_times_around_a_change_of_the_clocks_are_kept(times):
    path = times("2024-03-31 02:30:00", "2024-10-27 02:30:00")
    assert instants(path, timezone="Europe/Paris") == ["2024-03-31 01:30:00", "2024-10-27 00:30:00"]


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    st.lists(
        st.tuples(
            st.datetimes(datetime(1975, 1, 1), datetime(2025, 1, 1), timezones=st.just(UTC)),
            st.integers(-48, 56),
            st.sampled_from(["%Y-%m-%dT%H:%M:%S.%f%z", "%a %d %b %Y, %I:%M:%S.%f %p %z", "%s.%f"]),
        ),
        min_size=1,
    )
)
def test_any_instant_survives_any_mix_of_spellings(cases):
    cells = [
        f"{time.timestamp():.6f}"
        if pattern == "%s.%f"
        else time.astimezone(timezone(timedelta(minutes=15 * quarters))).strftime(pattern)
        for time, quarters, pattern in cases
    ]
    micros = TimeReader("file", DEFAULTS, list).read(pl.Series(cells))
    assert micros.to_list() == [round(time.timestamp() * 1e6) for time, _, _ in cases]
