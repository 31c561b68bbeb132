"""The town, served with and without a trained model."""

import pytest
from starlette.testclient import TestClient

from app.console.demo_key import new_demo_key
from app.http.application import create_app
from app.jobs.dataset import load_dataset
from app.settings import Settings
from app.versions.versions import activate, submit
from model_store.store import ModelStore
from tests.app.api import populate
from training.config import TrainingConfig
from training.pipeline import train


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    settings = Settings(
        data_dir=tmp_path_factory.mktemp("trained"), demo=True, admin_key=new_demo_key()
    )
    config = TrainingConfig(sstgl={"max_epochs": 3, "dimensions": 16})
    with TestClient(create_app(settings)) as client:
        populate(client)
        return train(load_dataset(client.app.state.database), config, settings.policy)


@pytest.fixture
def install_model(trained, settings, database):
    def install():
        version = ModelStore(settings.model_location).publish(trained.model.to_arrays())
        with database.exclusive() as connection:
            submit(connection, settings, version, trained.metrics, {})
            activate(connection, version, pin=False)
        return version

    return install


@pytest.fixture(params=["no model", "model"])
def either_way(request):
    if request.param == "model":
        request.getfixturevalue("install_model")()


@pytest.fixture
def town(client):
    populate(client)
    return client


@pytest.fixture
def trained_town(install_model, request):
    install_model()
    return request.getfixturevalue("town")
