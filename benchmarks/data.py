"""The five public data sets, each in a folder of its name; and a trained service."""

from contextlib import closing
from pathlib import Path

from wherenext.app.cli.evaluate_inputs import from_files
from wherenext.app.database.engine import Database
from wherenext.app.importing.options import ImportOptions
from wherenext.app.jobs.train import load_dataset
from wherenext.app.models.registry import active_and_pinned
from wherenext.app.settings import Settings
from wherenext.model_store.store import ModelStore
from wherenext.recommender.model import Model
from wherenext.recommender.recommender import Recommender
from wherenext.training.dataset import Dataset
from wherenext.training.ranker.build_model import catalogue_of
from wherenext.training.split import Split

# The check-ins, or their three parts; then the places.
FILES = {
    "foursquare-nyc": ("checkins.csv", "pois.csv"),
    "foursquare-4969": ("Foursquare_checkins.txt", "Foursquare_poi_coos.txt"),
    "gowalla-nyc": ("gowalla_events.csv.gz", "gowalla_venues.csv"),
    "foursquare-7642": tuple(f"Foursquare_{n}.txt" for n in ("train", "tune", "test", "poi_coos")),
    "gowalla-5628": tuple(f"Gowalla_{n}.txt" for n in ("train", "tune", "test", "poi_coos")),
}


def load_split(folder: Path) -> Split:
    checkins, *later, pois = (folder / name for name in FILES[folder.name])
    validation, test = later or (None, None)
    return from_files([checkins], validation, test, pois, ImportOptions(public=True))


def trained_service(data_dir: Path) -> tuple[Dataset, Recommender]:
    """The data of a service on SQLite, and what it would serve from its active model."""
    settings = Settings(data_dir=data_dir)
    with closing(Database.open(settings)) as database, database.read() as connection:
        data, (version, _) = load_dataset(database), active_and_pinned(connection)
    model = Model.from_arrays(ModelStore(settings.model_location).load(version))
    return data, Recommender(catalogue_of(data, settings.policy), model)
