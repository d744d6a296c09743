"""The lane of the running test, so that a check which needs the serial lane can insist on it."""
current = None  # conftest.py sets it


def require_alone(why):
    assert current == "alone", f"this test {why}, so it needs @pytest.mark.alone"
