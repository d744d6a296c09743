"""Runs a command in a QEMU guest that has no network and no KVM."""
import shlex
import subprocess
from subprocess import DEVNULL

from kernel import ROOT, root_of

KERNEL_ARGUMENTS = "quiet oops=panic panic=-1 mitigations=off tsc=reliable"
MACHINES = {
    "amd64": (["qemu-system-x86_64", "-cpu", "Nehalem"], "ttyS0"),
    "arm64": (["qemu-system-aarch64", "-machine", "virt", "-cpu", "cortex-a72"], "ttyAMA0"),
}
SCRIPT = """\
export PATH=/usr/sbin:/usr/bin:/sbin:/bin TMPDIR=/dev/shm
mkdir -p /dev/shm && mount -t tmpfs tmpfs /dev/shm
mkdir -p {directory} && mount --move /run/project {directory}
cd {directory} && {command} </dev/null >/run/job/output 2>&1
echo $? >/run/job/status
echo b >/proc/sysrq-trigger
"""


class GuestDied(Exception):
    pass


def share(tag, path, options=""):
    path = str(path).replace(",", ",,")
    return ["-virtfs",
            f"local,mount_tag={tag},path={path},security_model=none,multidevs=remap{options}"]


def run_in_guest(kernel, job, command, arguments="", cpus=2, seconds=3600):
    """Returns the command's status and output. `job` is an empty directory, shared as /run/job."""
    (job / "script").write_text(SCRIPT.format(directory=shlex.quote(str(ROOT)),
                                              command=shlex.join(command)))
    machine, console = MACHINES[kernel.arch]
    qemu = [
        *machine, "-nodefaults", "-no-reboot", "-display", "none",
        # With a thread for each CPU, QEMU 7.2 crashes a guest that switches tracepoints on.
        "-accel", "tcg,thread=single", "-smp", str(cpus), "-m", "2G",
        "-kernel", kernel.image, "-initrd", kernel.initramfs, "-serial", f"file:{job / 'console'}",
        "-append", f"console={console} {KERNEL_ARGUMENTS} {arguments}",
        *share("root", root_of(kernel.arch), ",readonly=on"),
        *share("project", ROOT, ",readonly=on"), *share("job", job),
    ]
    try:
        ending = f"QEMU ended with status {subprocess.call(qemu, stdin=DEVNULL, timeout=seconds)}"
    except subprocess.TimeoutExpired:
        ending = f"it was still running after {seconds} s"

    def read(name):
        return (job / name).read_text(errors="replace") if (job / name).exists() else ""

    if not read("status"):
        raise GuestDied(f"{read('output')}\nThe guest died: {ending}. Its console:\n"
                        + "\n".join(read("console").splitlines()[-60:]))
    return int(read("status")), read("output")
