"""The manual's commands run as they are written, and its links lead somewhere."""

import json
import os
import re
import shutil
import subprocess

import pytest

from tests.server import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
WALKTHROUGHS = [page for page in PAGES if page.name == "README.md" or page.parent.name == "guides"]


def name_of(page):
    return str(page.relative_to(ROOT))


@pytest.mark.parametrize("page", WALKTHROUGHS, ids=name_of)
def test_commands_run(server, tmp_path, page):
    if not (shutil.which("curl") and shutil.which("jq")):
        pytest.skip("the manual's commands need curl and jq")
    # Every block that calls the server. The demo stands in for the file that the README downloads.
    blocks = [
        block for block in re.findall(r"```sh\n(.*?)```", page.read_text(), re.S) if "localhost" in block
    ]
    demo = server.http.get("/v1/datasets/demo-go-arounds/trajectories?format=parquet")
    (tmp_path / "GA_resampled.parquet").write_bytes(demo.content)
    (tmp_path / ".curlrc").write_text('fail-with-body\nnoproxy = "*"\n')
    script = "".join(blocks).replace("localhost:8000", server.url)

    done = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", script],
        cwd=tmp_path,
        env=os.environ | {"CURL_HOME": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert blocks and done.returncode == 0, done.stderr + done.stdout[-1000:]
    assert "null" not in done.stdout.splitlines()  # what jq prints for a field that is not there
    assert all(json.loads(path.read_text()).get("error") is None for path in tmp_path.glob("*.json"))


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
