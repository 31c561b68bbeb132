"""The five public data sets, each in a folder of its name."""

from pathlib import Path

from wherenext.app.cli.evaluate_inputs import from_files
from wherenext.app.importing.options import ImportOptions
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
