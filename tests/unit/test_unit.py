"""Runs each cmocka program of this directory, as built with ASan and UBSan."""
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent


@pytest.mark.parametrize("name", sorted(source.stem for source in HERE.glob("*.c")))
def test_unit(name):
    result = subprocess.run([HERE.parents[1] / "build/unit" / name], stdout=subprocess.PIPE,
                            stderr=subprocess.STDOUT, text=True, errors="replace", timeout=60)
    assert result.returncode == 0 and "[  PASSED  ]" in result.stdout, result.stdout
