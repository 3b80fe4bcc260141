"""What persists: SQL tables, migrations and artefact files."""

import shutil
import time

from app.settings import Settings
from app.store.database import Database
from app.store.files import Bucket, Folder
from app.store.items import Items
from app.store.jobs import Jobs
from app.store.records import Record, Records
from app.store.versions import Versions

__all__ = ["Record", "Store"]

_SCRATCH_LIFE_S = 24 * 3600


class Store:
    def __init__(self, settings: Settings) -> None:
        folder = settings.store.resolve()
        self.scratch = folder / "scratch"  # uploads and files being written
        self.cache = folder / "cache"  # tables that can be built again
        for path in (self.scratch, self.cache):
            path.mkdir(parents=True, exist_ok=True)

        url = settings.database_url
        self.database = Database(url.get_secret_value() if url else f"sqlite:///{folder / 'flightloom.db'}")
        files = Bucket(settings.artefact_url) if settings.artefact_url else Folder(folder / "artefacts")
        self._records = Records(self.database, files, self.scratch)

        self.datasets = Items(self._records, "dataset")
        self.weather = Items(self._records, "weather file")
        self.results = Items(self._records, "job result")  # what is too large for a job's reply
        self.flows = Versions(self._records, "flow")
        self.estimators = Versions(self._records, "estimator")
        self.jobs = Jobs(self.database)

    def sweep(self) -> None:
        """Delete what a killed process left behind."""
        self._records.sweep()
        for path in self.scratch.iterdir():
            if path.stat().st_mtime < time.time() - _SCRATCH_LIFE_S:
                shutil.rmtree(path) if path.is_dir() else path.unlink()
