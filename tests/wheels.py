"""Builds Earnest's wheel and installs it away from the checkout, with no download."""

import subprocess
import sys
import sysconfig
import venv

from foreground import CHECKOUT

OUT_OF_REACH = f"""
import sys

def refuse(event, arguments):
    if event in ("open", "os.listdir", "os.scandir"):
        path = str(arguments[0])
        if path.startswith({f"{CHECKOUT}/"!r}) and not path.startswith({sys.prefix!r}):
            raise RuntimeError(f"{{path}} is in the checkout")

sys.addaudithook(refuse)
"""


def pip(*arguments):
    subprocess.run([sys.executable, "-m", "pip", "--quiet", *arguments, "--no-deps", "--no-index"], check=True)


def build_wheel(source, directory):
    pip("wheel", "--no-build-isolation", "--no-cache-dir", "--wheel-dir", directory, source)
    [wheel] = directory.glob("*.whl")
    return wheel


def install(wheel, directory):
    """Into a new environment that may open nothing in the checkout. Returns its command."""
    venv.create(directory, symlinks=True)
    pip("--python", directory / "bin/python", "install", "--no-compile", wheel)
    [packages] = directory.glob("lib/*/site-packages")
    (packages / "out_of_reach.py").write_text(OUT_OF_REACH)
    # This lends the dependencies with no download. The link to the checkout is a .pth itself, and is not followed.
    (packages / "dependencies.pth").write_text(f"{sysconfig.get_path('purelib')}\nimport out_of_reach\n")
    return directory / "bin/earnest"
