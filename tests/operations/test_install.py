"""Installed outside the checkout, the command serves the demo and the page."""

import shlex
import shutil
import subprocess
import sys

import pytest

from tests.server import ROOT, Server

pytestmark = pytest.mark.slow


def assert_serves(venv, folder):
    server = Server(folder / "store")
    server.command[:3] = [venv / "bin" / "flightloom"]
    with server:
        assert len(server.call("GET", "/v1/flows/demo/samples")["features"]) == 100
        assert "Flightloom" in server.http.get("/").text


def test_from_a_git_url(tmp_path):
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    subprocess.run([tmp_path / "venv/bin/pip", "install", "--quiet", f"git+{ROOT.as_uri()}"], check=True)
    assert_serves(tmp_path / "venv", tmp_path)


def test_the_dockerfiles_build_steps(tmp_path):
    """Its build stage installs a wheel beside the locked dependencies. The base image's part is skipped."""
    source, venv = tmp_path / "src", tmp_path / "venv"
    source.mkdir()
    for line in (ROOT / "Dockerfile").read_text().split("\nFROM ")[0].splitlines():
        verb, *words = shlex.split(line.replace("/opt/flightloom", str(venv)))
        if verb == "COPY":
            for name in words[:-1]:
                (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, source / words[-1])
        elif verb == "RUN" and words[0] != "apt-get":
            subprocess.run(words, cwd=source, check=True)
    shutil.rmtree(source)
    subprocess.run([venv / "bin/pip", "check"], check=True)
    subprocess.run(
        [venv / "bin/python", "-c", "import eccodes, torch; assert not torch.version.cuda"], check=True
    )
    assert_serves(venv, tmp_path)
