"""The SQL that this version of Earnest installs."""

import hashlib
import re
from dataclasses import dataclass
from functools import cached_property
from glob import glob
from graphlib import TopologicalSorter
from importlib.metadata import version
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
# A wheel carries the directory inside the package; a checkout has it beside.
DIRECTORY = _PACKAGE / "sql" if (_PACKAGE / "sql").is_dir() else _PACKAGE.parent / "sql"

_ROUTINE = re.compile(r"^create or replace (?:function|procedure) ([\w.]+)(\(.*?)^language ", re.MULTILINE | re.DOTALL)
VIEW = re.compile(r"^create or replace view ([\w.]+).*?;$", re.MULTILINE | re.DOTALL)
_TRIGGER = re.compile(r"^create or replace trigger (\w+)\n[^;]*?\bon ([\w.]+)$", re.MULTILINE)
_NOT_CHECKED_AT_CREATION = re.compile(r"\$\$.*?\$\$|--[^\n]*|'[^']*'", re.DOTALL)


@dataclass(frozen=True)
class Definition:
    name: str
    kind: str
    signature: str = ""
    """A routine's arguments and result: what CREATE OR REPLACE cannot change."""


@dataclass(frozen=True)
class File:
    name: str
    text: str

    @cached_property
    def checksum(self) -> str:
        return hashlib.sha256(self.text.encode()).hexdigest()

    @cached_property
    def definitions(self) -> list[Definition]:
        return [
            *(Definition(name, "routine", " ".join(header.split())) for name, header in _ROUTINE.findall(self.text)),
            *(Definition(name, "view") for name in VIEW.findall(self.text)),
            *(Definition(f"{name} on {table}", "trigger") for name, table in _TRIGGER.findall(self.text)),
        ]


@dataclass(frozen=True)
class Sources:
    directory: Path = DIRECTORY
    version: str = version("earnest")

    def read(self, name: str) -> File:
        return File(name, (self.directory / name).read_text(encoding="utf-8"))

    @cached_property
    def files(self) -> list[File]:
        # Every command reads them all, to compare checksums, and pathlib would take twice as long.
        files = []
        for name in sorted(glob("**/*.sql", root_dir=self.directory, recursive=True)):  # noqa: PTH207
            with open(f"{self.directory}/{name}", encoding="utf-8") as file:  # noqa: PTH123
                files.append(File(name, file.read()))
        return files

    @cached_property
    def checksum(self) -> str:
        return hashlib.sha256("".join(file.checksum for file in self.files).encode()).hexdigest()

    def under(self, directory: str) -> list[File]:
        return [file for file in self.files if file.name.startswith(f"{directory}/")]

    @cached_property
    def functions(self) -> dict[File, list[File]]:
        """Each file with, and after, the others that define what it names outside its function bodies."""
        files = self.under("functions")
        homes = {definition.name: file for file in files for definition in file.definitions}
        needs = {}
        for file in files:
            names = re.findall(r"earnest\w*\.\w+", _NOT_CHECKED_AT_CREATION.sub("", file.text))
            needs[file] = [homes[name] for name in names if homes.get(name, file) is not file]
        return {file: needs[file] for file in TopologicalSorter(needs).static_order()}
