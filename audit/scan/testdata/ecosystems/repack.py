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
REWRITTEN = {"METADATA", "RECORD", "INSTALLER", "REQUESTED", "direct_url.json"}


def is_missing(line):
    """Conda leaves out some of what a distribution requires, as does any one platform."""
    key, _, value = line.partition(": ")
    return key == "Requires-Dist" and canonicalize_name(Requirement(value).name) not in INSTALLED


def pack(name, index):
    folder = index / name
    if name not in INSTALLED or folder.exists():
        return
    folder.mkdir()
    found = INSTALLED[name]
    tag = [line.split()[1] for line in found.read_text("WHEEL").splitlines() if line.startswith("Tag:")][-1]
    info = next(file.parts[0] for file in found.files if file.name == "METADATA")
    with ZipFile(folder / f"{name.replace('-', '_')}-{found.version}-{tag}.whl", "w", strict_timestamps=False) as wheel:
        for file in found.files:
            if ".." not in file.parts and file.suffix != ".pyc" and file.name not in REWRITTEN and file.locate().is_file():
                wheel.write(file.locate(), file.as_posix())
        metadata = [line for line in found.read_text("METADATA").splitlines() if not is_missing(line)]
        wheel.writestr(f"{info}/METADATA", "\n".join(metadata))
        wheel.writestr(f"{info}/RECORD", "".join(f"{path},,\n" for path in [*wheel.namelist(), f"{info}/RECORD"]))
    for requirement in found.requires or []:
        pack(canonicalize_name(Requirement(requirement).name), index)


for argument in sys.argv[2:]:
    pack(argument, Path(sys.argv[1]))
