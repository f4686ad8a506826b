"""Generates the package `primd.v1` from the .proto files, which an sdist carries with it."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


def generate(protos: Path, into: Path) -> Path:
    sources = sorted(protos.glob("primd/v1/*.proto"))
    if not sources:
        raise FileNotFoundError(f"{protos} has no .proto files; build from a checkout or an sdist")
    protoc = [sys.executable, "-m", "grpc_tools.protoc", f"--proto_path={protos}"]
    subprocess.run([*protoc, f"--python_out={into}", f"--pyi_out={into}", *sources], check=True)
    package = into / "primd/v1"
    (package / "__init__.py").write_text('"""The messages of the wire contract. Generated."""\n')
    return package


def protobuf_floor(package: Path) -> str:
    header = (package / "service_pb2.py").read_text()
    return re.findall(r"Protobuf Python Version: (\S+)", header)[0]


class GenerateMessages(BuildHookInterface):
    def initialize(self, version: str, build_data: dict) -> None:
        root = Path(self.root)
        protos = root / "proto" if (root / "PKG-INFO").exists() else root.parents[1] / "proto"
        self.scratch = tempfile.TemporaryDirectory()
        if self.target_name == "sdist":
            build_data["force_include"][str(protos / "primd")] = "proto/primd"
            return
        if version == "editable":
            package = generate(protos, root / "src")
        else:
            package = generate(protos, Path(self.scratch.name))
            build_data["force_include"][str(package)] = "primd/v1"
        build_data["dependencies"].append(f"protobuf>={protobuf_floor(package)}")

    def finalize(self, version: str, build_data: dict, artifact_path: str) -> None:
        self.scratch.cleanup()
