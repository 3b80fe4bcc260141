import boto3
import numpy as np
import pytest
from moto.server import ThreadedMotoServer

from app.core.artefact import Artefact
from app.core.errors import CorruptArtefactError, UnavailableError
from app.settings import Settings
from app.store import Store
from tests.server import free_port


def test_two_hosts_share_artefacts_through_a_bucket(tmp_path, database, monkeypatch):
    port = free_port()
    aws = {"ACCESS_KEY_ID": "test", "SECRET_ACCESS_KEY": "test", "DEFAULT_REGION": "us-east-1"}
    for name, value in (aws | {"ENDPOINT_URL": f"http://127.0.0.1:{port}", "ALLOW_HTTP": "true"}).items():
        monkeypatch.setenv(f"AWS_{name}", value)
    shared = {"database_url": f"sqlite:///{tmp_path}/db", "artefact_url": "s3://bucket/prefix"} | database
    one, other = (Store(Settings(store=tmp_path / host, **shared)) for host in ("one", "other"))
    one.database.migrate()
    artefact = Artefact({}, {"values": np.arange(3.0)})

    s3 = ThreadedMotoServer("127.0.0.1", port, verbose=False)
    s3.start()
    try:
        client = boto3.client("s3")
        client.create_bucket(Bucket="bucket")
        first, second, third = (one.flows.add("a", artefact, {}) for _ in range(3))
        assert other.flows.load(first, lambda found: found.arrays["values"].tolist()) == [0, 1, 2]

        other.flows.delete("a", 1)
        client.delete_object(Bucket="bucket", Key=f"prefix/{second.file_key}")
        keys = [entry["Key"] for entry in client.list_objects_v2(Bucket="bucket")["Contents"]]
        assert keys == [f"prefix/{third.file_key}"]
        with pytest.raises(CorruptArtefactError):
            other.flows.content(second)
    finally:
        s3.stop()

    with pytest.raises(UnavailableError, match="bucket"):
        one.flows.add("a", artefact, {})
    assert one.flows.get("a").version == 3
