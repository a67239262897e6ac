import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

from cluster.runtime import ALWAYS, EMBEDDED

# Ray reads these on import, which test modules do before any fixture runs.
os.environ.update(ALWAYS | {name: v for name, v in EMBEDDED.items() if name.startswith("RAY")})
os.environ.pop("RAY_ADDRESS", None)
# Two files run at once, and spare threads would only spin.
os.environ.update(OMP_NUM_THREADS="1", OMP_WAIT_POLICY="passive")
if not shutil.which("nvidia-smi"):
    os.environ["TRITON_INTERPRET"] = "1"  # it is read when Triton is imported

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def example_bank():
    return Path(__file__).parents[1] / "examples" / "bank.csv"


@pytest.fixture(scope="session")
def pair(tmp_path_factory):
    """The folders of two tiny Llamas with one vocabulary."""
    from tests import tiny

    folder = tmp_path_factory.mktemp("pair")
    return tiny.save(folder / "upper", seed=1), tiny.save(folder / "lower", seed=2)


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    if not (program := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        quiet = ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        yield playwright.chromium.launch(executable_path=program, args=quiet)
