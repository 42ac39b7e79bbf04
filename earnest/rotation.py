"""`earnest encryption rotate`. It may be stopped and run again, while the API and the workers go on."""

from earnest import destinations
from earnest.database import connect
from earnest.errors import EarnestError, NotConfigured
from earnest.installer import require_installed
from earnest.keyring import KeyRing, add_key, own_key_file


def rotate(url: str) -> int:
    """Returns how many values were encrypted again."""
    # The old keys stay in the file, since a backup still needs them.
    if file := own_key_file():
        add_key(file)
    ring = KeyRing.configured()

    count, unopened = 0, []
    with connect(url, "rotate") as reader, connect(url, "rotate") as writer:
        require_installed(reader)
        for (sealed,) in reader.cursor().stream("select sealed from earnest.sealed_values"):
            if ring.is_current(sealed):
                continue
            try:
                text, context = ring.open(sealed), sealed.partition(" ")[2]
            except NotConfigured as error:
                unopened.append(error)
                continue
            keyed_hash = destinations.keyed_hashes(ring, text)[0] if context.startswith(destinations.CONTEXT) else None
            anew = [sealed, ring.encrypt(text, context), keyed_hash]
            count += writer.execute("select where earnest.reseal(%s, %s, %s)", anew).rowcount
    if unopened:
        raise EarnestError(f"Encrypted {count:,} values again, but not {len(unopened):,} others. {unopened[0]}")
    return count
