"""The town, served with and without a trained model."""

import pytest
from starlette.testclient import TestClient

from tests.support.api import populate
from wherenext.app.api.app import create_app
from wherenext.app.console.routes import new_demo_key
from wherenext.app.jobs.train import load_dataset
from wherenext.app.models.registry import activate, register
from wherenext.app.settings import Settings
from wherenext.model_store.store import ModelStore
from wherenext.training.config import TrainingConfig
from wherenext.training.pipeline import train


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
            register(connection, settings, version, trained.metrics, {})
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
