"""bundle.py FOLDER FILE...: gives the files their own copies of the libraries that they need.

A file that is given by an absolute path is a library that is loaded on demand, and is copied too.

Other modules in a process bring their own libstdc++, OpenSSL or gRPC, and the copies must mix with
none of those. The loader shares two things between any libraries: one name, and "unique" symbols.
"""

import os
import re
import shutil
import struct
import subprocess
import sys
from pathlib import Path

_C_LIBRARY = re.compile(r"lib(c|m|dl|rt|pthread|resolv|util)\.so|.*ld-linux")
_DYNSYM, _SYMBOL_BYTES, _INFO_OFFSET = 11, 24, 4  # Of 64-bit ELF.
_UNIQUE, _WEAK = 10, 2


def run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def libraries_of(files: list[Path]) -> dict[str, Path]:
    found = re.findall(r"^\s+(\S+) => (.+?)(?: \(0x\w+\))?$", run("ldd", *files), re.MULTILINE)
    return {name: Path(path) for name, path in found if not _C_LIBRARY.match(name)}


def own_name(name: str) -> str:
    # The C library loads libgcc by its name to end a thread, and two cannot unwind one stack.
    return name if name.startswith("libgcc_s.") else f"libprimd_{name.removeprefix('lib')}"


def weaken_unique_symbols(file: Path) -> None:
    """Or a second libstdc++ would take this one's locale ids, and then fail to format numbers."""
    elf = bytearray(file.read_bytes())
    first, header_bytes, sections = struct.unpack_from("=Q10xHH", elf, 0x28)
    for header in range(first, first + sections * header_bytes, header_bytes):
        kind, start, size = struct.unpack_from("=4xI16xQQ", elf, header)
        if kind != _DYNSYM:
            continue
        for info in range(start + _INFO_OFFSET, start + size, _SYMBOL_BYTES):
            if elf[info] >> 4 == _UNIQUE:
                elf[info] = _WEAK << 4 | elf[info] & 0xF
    file.write_bytes(elf)


def main() -> None:
    folder, *files = map(Path, sys.argv[1:])
    folder.mkdir(parents=True, exist_ok=True)
    libraries = libraries_of(files)
    files = [
        shutil.copyfile(file, folder / file.name) if file.is_absolute() else file for file in files
    ]
    copies = [shutil.copyfile(path, folder / own_name(name)) for name, path in libraries.items()]
    renames = [word for name in libraries for word in ("--replace-needed", name, own_name(name))]
    run("strip", "--strip-unneeded", *files, *copies)
    for file in (*files, *copies):
        weaken_unique_symbols(file)
        run("patchelf", *renames, file)
        if file in copies:
            run("patchelf", "--set-soname", file.name, file)
        to_folder = os.path.relpath(folder, file.parent)
        run("patchelf", "--force-rpath", "--set-rpath", f"$ORIGIN/{to_folder}", file)


if __name__ == "__main__":
    main()
