"""Runs a command in a QEMU guest that has this machine's files, no network and no KVM."""
import shlex
import subprocess
from pathlib import Path
from subprocess import DEVNULL

KERNEL_ARGUMENTS = "console=ttyS0 quiet oops=panic panic=-1 mitigations=off tsc=reliable"
SCRIPT = """\
export PATH=/usr/sbin:/usr/bin:/sbin:/bin TMPDIR=/dev/shm
mkdir -p /dev/shm && mount -t tmpfs tmpfs /dev/shm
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


def run_in_guest(image, initramfs, job, command, arguments="", cpus=2, seconds=2400):
    """Returns the command's status and output. `job` is an empty directory, shared as /run/job."""
    (job / "script").write_text(SCRIPT.format(directory=shlex.quote(str(Path.cwd())),
                                              command=shlex.join(command)))
    qemu = [
        "qemu-system-x86_64", "-nodefaults", "-no-reboot", "-display", "none",
        # With a thread for each CPU, QEMU 7.2 crashes a guest that switches tracepoints on.
        "-accel", "tcg,thread=single", "-cpu", "Nehalem", "-smp", str(cpus), "-m", "2G",
        "-kernel", image, "-initrd", initramfs, "-serial", f"file:{job / 'console'}",
        "-append", f"{KERNEL_ARGUMENTS} {arguments}",
        *share("root", "/", ",readonly=on"), *share("job", job),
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
