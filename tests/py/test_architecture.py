"""The domains call one another as docs/architecture.md says, and in no other way."""

import re

import pytest

from earnest.sources import Sources
from foreground import CHECKOUT

pytestmark = pytest.mark.once


def table(heading):
    """The names in each cell of each row."""
    rows = (CHECKOUT / "docs/architecture.md").read_text().split(heading)[1].split("\n\n")[0].splitlines()[2:]
    return [[re.findall(r"`(\w+)`", cell) for cell in row.split("|")[1:-1]] for row in rows]


def test_the_page_names_every_domain_and_every_call_to_a_later_layer():
    layers = {domain: layer for layer, (_, domains) in enumerate(table("| Layer |")) for domain in domains}
    files = {file: file.name.split("/")[1] for file in Sources().functions}
    homes = {
        definition.name.partition(".")[2]: domain
        for file, domain in files.items()
        for definition in file.definitions
        if definition.kind == "routine"
    }
    calls = {
        (domain, homes[name])
        for file, domain in files.items()
        for name in re.findall(r"(\w+)\(", re.sub(r"--.*|'[^']*'", "", file.text))
        if name in homes
    }

    assert layers.keys() == set(files.values())
    assert {(caller, called) for caller, called in calls if layers[called] > layers[caller]} == {
        (caller, called) for (caller,), domains, _ in table("| From |") for called in domains
    }
