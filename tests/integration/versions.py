"""The versions of each runtime that are tested: this machine's own, and under make test-runtimes
those in the folder PROCSTAT_RUNTIMES, as in python-3.9/bin/python3."""
import os
import shutil
from pathlib import Path

import pytest

OTHERS = os.environ.get("PROCSTAT_RUNTIMES")
UNKNOWN_PYTHON = "python-3.8"


def other_versions(package, inside="."):
    found = sorted(Path(OTHERS).glob(f"{package}-[0-9]*")) if OTHERS else []
    return [pytest.param(path / inside, id=path.name)
            for path in found if path.name != UNKNOWN_PYTHON]


def fixture_of(package, program):
    @pytest.fixture(params=[pytest.param(shutil.which(program), id="own"),
                            *other_versions(package, f"bin/{program}")])
    def fixture(request):
        return Path(request.param)
    return fixture
