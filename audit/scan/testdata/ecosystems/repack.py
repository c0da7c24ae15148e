"""Packs installed distributions, and all they require, into a package index.

Usage: repack.py INDEX NAME...
"""

import sys
from importlib.metadata import distributions
from pathlib import Path
from zipfile import ZipFile

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

INSTALLED = {canonicalize_name(found.name): found for found in distributions()}
REWRITTEN = {"METADATA", "WHEEL", "RECORD", "INSTALLER", "REQUESTED", "direct_url.json"}


def is_missing(line):
    """Conda leaves out some of what a distribution requires, as does any one platform."""
    key, _, value = line.partition(": ")
    return key == "Requires-Dist" and canonicalize_name(Requirement(value).name) not in INSTALLED


def contents(found, info):
    """Yields each file with its path in the wheel. Conda's setuptools is an egg, with no record of them."""
    root = Path(found.locate_file(""))
    if found.read_text("RECORD"):
        files = [root / file for file in found.files]
    else:
        files = [file for top in found.read_text("top_level.txt").split() for file in (root / top).rglob("*")]
        yield Path(info, "entry_points.txt"), next(root.glob(f"{found.name}-*.egg-info")) / "entry_points.txt"
    for file in files:
        path = file.relative_to(root)
        yield Path(info, *path.parts[1:]) if path.parts[0].endswith(".dist-info") else path, file


def pack(name, index):
    folder = index / name
    if name not in INSTALLED or folder.exists():
        return
    folder.mkdir()
    found = INSTALLED[name]
    tags = [line.split()[1] for line in (found.read_text("WHEEL") or "").splitlines() if line.startswith("Tag:")] or ["py3-none-any"]
    stem = f"{name.replace('-', '_')}-{found.version}"
    info = f"{stem}.dist-info"
    with ZipFile(folder / f"{stem}-{tags[-1]}.whl", "w", strict_timestamps=False) as wheel:
        for path, file in contents(found, info):
            if ".." not in path.parts and path.suffix != ".pyc" and path.as_posix().removeprefix(f"{info}/") not in REWRITTEN and file.is_file():
                wheel.write(file, path.as_posix())
        wheel.writestr(f"{info}/WHEEL", f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tags[-1]}\n")
        metadata = [line for line in (found.read_text("METADATA") or found.read_text("PKG-INFO")).splitlines() if not is_missing(line)]
        wheel.writestr(f"{info}/METADATA", "\n".join(metadata))
        wheel.writestr(f"{info}/RECORD", "".join(f"{path},,\n" for path in [*wheel.namelist(), f"{info}/RECORD"]))
    for requirement in found.metadata.get_all("Requires-Dist", []):
        pack(canonicalize_name(Requirement(requirement).name), index)


for argument in sys.argv[2:]:
    pack(argument, Path(sys.argv[1]))
