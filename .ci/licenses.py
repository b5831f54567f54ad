"""Print the licences of the code that a build holds: python .ci/licenses.py PACKAGE TARGET

PACKAGE is `modeseek` or `modeseek-python`, and TARGET is a Rust target. Each crate is searched to any depth, which
also finds the licences of the C sources that it bundles. A text that several crates share is printed once.
"""

import json
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

NOTICE_NAME = re.compile("licen[cs]e|copying|copyright|notice|patents", re.IGNORECASE)
HEADING = """\
modeseek holds the Rust standard library (MIT OR Apache-2.0, by the Rust Project Developers) and the crates below.
Their licence files follow the list. A crate that ships none is under the standard text of the licence that it names.
This software is based in part on the work of the Independent JPEG Group.
"""


def cargo(*arguments: str) -> str:
    return subprocess.check_output(["cargo", *arguments, "--locked"], text=True)


def linked_crates(package: str, target: str) -> list[dict[str, Any]]:
    """Return Cargo's metadata of each third-party crate that is linked into `package` on `target`."""
    tree = cargo("tree", "--package", package, "--target", target, "--edges=normal,no-proc-macro", "--prefix=none")
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
    crates = json.loads(cargo("metadata", "--format-version=1"))["packages"]
    return [crate for crate in crates if crate["source"] and (crate["name"], f"v{crate['version']}") in linked]


def notice_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if NOTICE_NAME.match(path.name) and path.is_file())


if __name__ == "__main__":
    print(HEADING)
    files_by_text = defaultdict(list)
    for crate in linked_crates(*sys.argv[1:]):
        print(f"{crate['name']} {crate['version']}: {crate['license']}", *crate["authors"], sep=", ")
        folder = Path(crate["manifest_path"]).parent
        for path in notice_files(folder):
            files_by_text[path.read_text().strip("\n")].append(str(path.relative_to(folder.parent)))
    for text, files in files_by_text.items():
        print("", "=" * 80, *files, "=" * 80, "", text, sep="\n")
