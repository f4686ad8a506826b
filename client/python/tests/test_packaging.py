"""Each way to install the package, into a clean environment outside the checkout."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from daemons import ROOT

pytestmark = [pytest.mark.slow, pytest.mark.packaging]

PROBE = """
import importlib.metadata, importlib.resources, json, re, sys
import primd

with primd.connect(sys.argv[1]) as gpu:
    sums, daemon_version = gpu.cumsum([1, 2, 3]).tolist(), gpu.info().version
requirements = importlib.metadata.requires("primd")
print(json.dumps({
    "sums": sums,
    "installed": primd.__file__.startswith(sys.prefix),
    "typed": importlib.resources.files("primd").joinpath("py.typed").is_file(),
    "same release": importlib.metadata.version("primd") == daemon_version,
    "needs": sorted({re.match(r"[\\w-]+", line)[0] for line in requirements}),
}))
"""


def run(*command, cwd):
    clean = {k: v for k, v in os.environ.items() if not k.startswith(("PYTHON", "GIT_"))}
    done = subprocess.run(command, cwd=cwd, env=clean, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def folder(checkout):
    return checkout / "client/python"


def wheel(checkout):
    """By way of an sdist, which must carry the .proto files."""
    run(sys.executable, "-m", "build", "--outdir", "dist", "client/python", cwd=checkout)
    (built,) = checkout.glob("dist/*.whl")
    return built


def git_url(checkout):
    author = ("-c", "user.name=test", "-c", "user.email=test@localhost")
    run("git", "init", cwd=checkout)
    run("git", "add", ".", cwd=checkout)
    run("git", *author, "commit", "--no-gpg-sign", "--message", "All", cwd=checkout)
    return f"git+{checkout.as_uri()}#subdirectory=client/python"


@pytest.mark.parametrize("source", [folder, wheel, git_url])
def test_the_package_installs_and_works_without_its_checkout(daemon, tmp_path, source):
    checkout, python = tmp_path / "checkout", tmp_path / "env/bin/python"
    shutil.copytree(ROOT / "proto", checkout / "proto")
    generated = shutil.ignore_patterns("v1", "dist", "__pycache__", ".*")
    shutil.copytree(ROOT / "client/python", checkout / "client/python", ignore=generated)

    run(sys.executable, "-m", "venv", "--without-pip", "env", cwd=tmp_path)
    pip = (sys.executable, "-m", "pip", "--python", python)
    run(*pip, "install", "--no-compile", source(checkout), cwd=tmp_path)
    shutil.rmtree(checkout)

    assert json.loads(run(python, "-W", "error", "-c", PROBE, daemon.address, cwd=tmp_path)) == {
        "sums": [1, 3, 6],
        "installed": True,
        "typed": True,
        "same release": True,
        "needs": ["grpcio", "numpy", "protobuf"],
    }
