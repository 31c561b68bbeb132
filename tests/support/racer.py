"""What each of several processes does when they all start on an empty database."""

from wherenext.app.database.engine import Database
from wherenext.app.keys.store import valid_keys


def start_on(all_settings, barrier, results):
    keys = []
    for settings in all_settings:
        barrier.wait(60)
        database = Database.open(settings)
        keys.append(valid_keys(settings, database))
        database.close()
    results.put(keys)
