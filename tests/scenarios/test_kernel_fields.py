"""Fields that other kernels keep elsewhere. A member with a known value is renamed to each."""
import os

import pytest

from harness import BUILD, CPUS, PROCSTAT
from rights import skip_without

pytestmark = pytest.mark.host
NO_STEAL = ["rq", "prev_steal_time", "gone", "rq", "prev_steal_time_rq", "gone_too"]


def read(lab, program, *renames):
    skip_without(PROCSTAT, "bpf")
    return int(lab.start(["taskset", "-c", max(CPUS), BUILD / "workloads/fields",
                          BUILD / "workloads/fields.bpf.o", program, *renames]).finish().text)


def test_a_cpu_in_the_task_itself_is_preferred_as_on_rhel_9(bpf_lab):
    assert read(bpf_lab, "cpu") == max(CPUS)
    assert read(bpf_lab, "cpu", "task_struct", "static_prio", "cpu") == 120 + os.nice(0)


@pytest.mark.parametrize("field", ["prev_steal_time", "prev_steal_time_rq"])
def test_either_count_of_stolen_time_is_read(bpf_lab, field):
    assert read(bpf_lab, "steal", *NO_STEAL) == 0
    assert 0 < read(bpf_lab, "steal", *NO_STEAL, "rq", "cpu_capacity", field) <= 1024
