"""Every command that the README, the docs, the man page and --help show is run."""
import pytest

from test_docs import assert_works, commands


@pytest.mark.parametrize("command", commands(in_the_kernel=False))
def test_a_documented_command_works(bpf_lab, request, command):
    assert_works(bpf_lab, request, command)
