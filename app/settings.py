"""Settings, read from `FLIGHTLOOM_*` environment variables."""

from pathlib import Path
from typing import Literal

from pydantic import PositiveInt, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="FLIGHTLOOM_", env_ignore_empty=True)

    store: Path = Path("models_store")
    database_url: SecretStr | None = None  # default: SQLite in the store
    artefact_url: str | None = None  # s3://bucket/prefix; default: files in the store

    api_key: SecretStr | None = None
    read_only_key: SecretStr | None = None

    demo: bool = True
    log_level: Literal["DEBUG", "INFO", "WARNING", "ERROR"] = "INFO"
    shutdown_grace_s: PositiveInt = 60

    max_upload_bytes: PositiveInt = 2 * 2**30
    max_json_bytes: PositiveInt = 32 * 2**20
    max_open_streams: PositiveInt = 256  # in each API process
    max_queued_jobs: PositiveInt = 200
