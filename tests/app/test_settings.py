import pytest
from pydantic import ValidationError

from tests.support.processes import ROOT
from wherenext.app.settings import Settings


@pytest.mark.parametrize(
    "mistake",
    [
        {"api_key": " "},
        {"api_key": "hunter2,"},
        {"api_key": "hunter2", "admin_key": "other,hunter2"},
        {"database_url": "mysql://me:hunter2@host/db"},
        {"database_url": "sqlite:///:memory:"},
        {"redis_url": "localhost:6379"},
        {"model_store": "gs://bucket"},
        {"model_retention_days": 45},
    ],
)
def test_a_mistaken_setting_is_refused_without_being_repeated(mistake):
    with pytest.raises(ValidationError) as refusal:
        Settings(**mistake)
    assert "hunter2" not in str(refusal.value)


def test_every_setting_is_in_the_manual():
    manual = (ROOT / "docs" / "operations.md").read_text()
    assert [name for name in Settings.model_fields if f"`{name.upper()}" not in manual] == []
