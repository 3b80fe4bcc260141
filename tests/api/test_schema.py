"""The OpenAPI document is true: its examples run, and generated requests get only documented replies."""

import os

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis.strategies import booleans
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from app.api.application import create_app
from app.settings import Settings
from tests.server import Server

DOCUMENT = create_app(Settings(api_key=None)).openapi()
# Deletions last, so that the others meet the demo.
CALLS = sorted(
    ((method.upper(), path) for path, methods in DOCUMENT["paths"].items() for method in methods),
    key=lambda call: call[0] == "DELETE",
)
CHECKS = [not_a_server_error, status_code_conformance, content_type_conformance, response_schema_conformance]
REQUESTS_A_CALL = int(os.environ.get("SCHEMATHESIS_EXAMPLES", 8))


def test_every_status_is_named():
    statuses = {
        status
        for path in DOCUMENT["paths"].values()
        for call in path.values()
        for status in call["responses"]
    }
    assert all(map(str.isdecimal, statuses)) and {"409", "413", "422", "429", "503", "507"} <= statuses


def examples_of(part):
    schema = part.get("schema", {})
    if "$ref" in schema:
        schema = DOCUMENT["components"]["schemas"][schema["$ref"].rpartition("/")[2]] | schema
    named = [example["value"] for example in part.get("examples", {}).values()]
    return named or ([part["example"]] if "example" in part else schema.get("examples", []))


def parameter_examples(operation, place):
    parameters = [parameter for parameter in operation.get("parameters", []) if parameter["in"] == place]
    return {parameter["name"]: found[0] for parameter in parameters if (found := examples_of(parameter))}


def example_requests():
    """What `/docs` sends on "Execute", for each call that needs nothing of the user's own."""
    for method, path in CALLS:
        operation = DOCUMENT["paths"][path][method.lower()]
        names = parameter_examples(operation, "path")
        media_type, body = next(iter(operation.get("requestBody", {}).get("content", {"": {}}).items()))
        if media_type == "application/json":
            assert examples_of(body) and len(names) == path.count("{"), f"{method} {path} has no example"
        if len(names) == path.count("{") and media_type != "application/octet-stream":
            for example in examples_of(body) or [None]:
                request = {"json" if media_type == "application/json" else "content": example}
                request["params"] = parameter_examples(operation, "query")
                yield pytest.param(method, path.format(**names), request, id=f"{method} {path}")


@pytest.mark.parametrize(("method", "path", "request_"), list(example_requests()))
def test_examples_run_as_they_stand(server, method, path, request_):
    reply = server.http.request(method, path, **request_)
    assert reply.is_success, reply.text
    if job := reply.headers.get("location"):
        assert server.call("GET", f"{job}?wait=600")["state"] == "succeeded"


@pytest.fixture(scope="module")
def idle_server(tmp_path_factory, postgres):
    """A server with the demo and no worker, so that generated jobs cost nothing."""
    store = tmp_path_factory.mktemp("store")
    database = {"database_url": postgres.new_database()} if postgres else {}
    with Server(store, **database):
        pass
    with Server(store, "--api-only", **database) as server:
        yield server


def keep_small(value):
    """Valid requests may ask for a billion flights or an hour's wait."""
    if isinstance(value, dict):
        for name, most in {"n": 20, "wait": 0}.items():
            if str(value.get(name)).replace(".", "", 1).isdecimal() or isinstance(
                value.get(name), int | float
            ):
                value[name] = min(int(float(value[name])), most)
        for inner in value.values():
            keep_small(inner)


@pytest.mark.parametrize("mode", list(schemathesis.GenerationMode))
@pytest.mark.parametrize(("method", "path"), CALLS)
def test_generated_requests_get_documented_replies(idle_server, method, path, mode):
    operation = schemathesis.openapi.from_dict(DOCUMENT)[path][method]
    described = DOCUMENT["paths"][path][method.lower()]
    if mode.is_negative and not {"parameters", "requestBody"} & described.keys():
        return
    existing = parameter_examples(described, "path")

    @settings(max_examples=REQUESTS_A_CALL, suppress_health_check=list(HealthCheck), phases=[Phase.generate])
    @given(operation.as_strategy(mode), booleans())
    def probe(case, on_the_demo):
        if on_the_demo and existing:
            case.path_parameters.update(existing)
        keep_small({"query": case.query, "body": case.body})
        case.call_and_validate(base_url=idle_server.url, checks=CHECKS, timeout=120)

    probe()
