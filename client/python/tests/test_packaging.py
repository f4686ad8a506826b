"""Each way to install the package, into a clean environment outside the checkout."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest

from daemons import PROGRAMS, ROOT

pytestmark = [pytest.mark.slow, pytest.mark.packaging]

PROBE = """
import importlib.metadata, importlib.resources, json, re, sys
from pathlib import Path
import primd

with primd.connect(sys.argv[1]) if sys.argv[1:] else primd.serve(device="cpu") as gpu:
    sums, daemon_version = gpu.cumsum([1, 2, 3]).tolist(), gpu.info().version
requirements = [line for line in importlib.metadata.requires("primd") if "extra ==" not in line]
maps = Path("/proc/self/maps").read_text()
libraries = re.findall(r" (/.*lib(?:primd_)?(?:grpc|proto|absl).*)", maps)
print(json.dumps({
    "sums": sums,
    "installed": all(file.startswith(sys.prefix) for file in (primd.__file__, *libraries)),
    "typed": importlib.resources.files("primd").joinpath("py.typed").is_file(),
    "same release": importlib.metadata.version("primd") == daemon_version,
    "needs": sorted({re.match(r"[\\w-]+", line)[0] for line in requirements}),
}))
"""
WORKS = {
    "sums": [1, 3, 6],
    "installed": True,
    "typed": True,
    "same release": True,
    "needs": ["numpy"],
}


def attempt(*command, cwd, **variables):
    clean = {
        k: v for k, v in os.environ.items() if not k.startswith(("PYTHON", "GIT_", "PRIMD_BIN"))
    }
    return subprocess.run(
        command, cwd=cwd, env=clean | variables, capture_output=True, text=True, timeout=900
    )


def run(*command, cwd, **variables):
    done = attempt(*command, cwd=cwd, **variables)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def checkout(tmp_path):
    files = run("git", "ls-files", "-z", "-co", "--exclude-standard", cwd=ROOT)
    for name in filter(lambda name: (ROOT / name).is_file(), files.split("\0")):
        (tmp_path / "checkout" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, tmp_path / "checkout" / name)
    return tmp_path / "checkout"


@pytest.fixture
def python(tmp_path):
    run(sys.executable, "-m", "venv", "--without-pip", "env", cwd=tmp_path)
    return tmp_path / "env/bin/python"


def pip_install(python, *what):
    return sys.executable, "-m", "pip", "--python", python, "install", "--no-compile", *what


def folder_without_what_only_linux_has(checkout):
    shutil.rmtree(checkout / "base/linux")
    return "--config-settings=cmake.define.PRIMD_LINUX=OFF", checkout / "client/python"


def sdist(checkout):
    run(sys.executable, "-m", "build", "--sdist", "--outdir", "dist", "client/python", cwd=checkout)
    return checkout.glob("dist/*.tar.gz")


def git_url(checkout):
    author = ("-c", "user.name=test", "-c", "user.email=test@localhost")
    run("git", "init", cwd=checkout)
    run("git", "add", ".", cwd=checkout)
    run("git", *author, "commit", "--no-gpg-sign", "--message", "All", cwd=checkout)
    return [f"git+{checkout.as_uri()}#subdirectory=client/python"]


@pytest.mark.parametrize("source", [folder_without_what_only_linux_has, sdist, git_url])
def test_the_package_installs_and_works_without_its_checkout(daemon, checkout, python, source):
    outside = checkout.parent
    run(*pip_install(python, *source(checkout)), cwd=outside)
    shutil.rmtree(checkout)
    assert json.loads(run(python, "-W", "error", "-c", PROBE, daemon.address, cwd=outside)) == WORKS


def test_a_missing_toolchain_is_named_with_what_to_install(checkout, python):
    command = pip_install(python, "./client/python")
    done = attempt(*command, cwd=checkout, PRIMD_ROUTE="system", CXX="no-such-compiler")
    assert done.returncode != 0
    assert (done.stdout + done.stderr).count("lacks no-such-compiler") == 1
    assert "libgrpc++-dev" in done.stderr


def test_the_wheel_holds_the_programs_and_all_that_they_need(python, tmp_path):
    wheel = run("scripts/python.sh", "wheel", "--programs", cwd=ROOT, PRIMD_BIN=str(PROGRAMS))
    run(*pip_install(python, wheel.strip()), cwd=tmp_path)
    assert json.loads(run(python, "-W", "error", "-c", PROBE, cwd=tmp_path, PATH="")) == WORKS
    assert "primctl" in run(python.with_name("primctl"), "--version", cwd=tmp_path, PATH="")

    (package,) = tmp_path.glob("env/lib/python*/site-packages/primd")
    needed = run("ldd", *package.glob("_native*.so"), *package.glob("_bin/*"), cwd=tmp_path)
    paths = re.findall(r"(\S+) => (.*)", needed)
    from_outside = {name.split(".")[0] for name, path in paths if not path.startswith(str(package))}
    assert paths
    assert from_outside <= {"libc", "libm", "libdl", "librt", "libpthread", "libresolv", "libutil"}
