"""The builds of procstat that guests run, beside this machine's own."""
import os
import platform
import subprocess
import sys
import threading

from kernel import ARM64_ROOT, CACHE, ROOT, output

# What the short set needs in an arm64 guest, beyond the libraries to link against.
ARM64_SYSTEM = ["busybox-static", "coreutils", "dash", "e2fsprogs", "libstdc++6", "mount",
                "python3-pytest", "systemtap-sdt-dev", "util-linux"]
PYTHON_CACHE = CACHE / "pycache"
ENVIRONMENT = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"}
one_at_a_time = threading.Lock()


def other_debian():
    own = platform.freedesktop_os_release().get("VERSION_CODENAME")
    return "trixie" if own == "bookworm" else "bookworm"


def build_with_other_compilers():
    """A static procstat from the other Debian's gcc, clang, bpftool and libraries."""
    chroot, build = CACHE / other_debian(), f"build/{other_debian()}"
    with one_at_a_time:
        packages = output(ROOT / "packaging/packages.sh", "list", "build", "static", text=True)
        output(ROOT / "packaging/debian.sh", "chroot", chroot, other_debian(), "make",
               *packages.split())
        output("unshare", "--mount", "sh", "-c",
               'mkdir -p "$1/src" && mount --bind "$0" "$1/src" && exec chroot "$@"', ROOT, chroot,
               "make", "-C", "/src", "-j2", "WERROR=1", f"BUILD={build}", "static", env=ENVIRONMENT)
    return ROOT / build / "static/procstat"


def build_for_arm64():
    make = ["make", "-C", ROOT, "ARCH=arm64"]
    with one_at_a_time:
        output(*make, "sysroot", f"SYSROOT_EXTRAS={' '.join(ARM64_SYSTEM)}", env=ENVIRONMENT)
        output(*make, "-j2", "WERROR=1", "all", "static", "workloads", env=ENVIRONMENT)
        if not (ARM64_ROOT / "bin/sh").exists():  # Debian 13 leaves this to an install script
            (ARM64_ROOT / "bin/sh").symlink_to("dash")
        compile_python(ARM64_ROOT)


def compile_python(root):
    """For a guest whose root is `root`. Compiling takes it longer than most tests do."""
    environment = {**os.environ, "PYTHONPYCACHEPREFIX": str(PYTHON_CACHE)}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    cache = PYTHON_CACHE / root.relative_to("/")
    if root == root.parent:
        subprocess.run([sys.executable, "-m", "pytest", "tests/scenarios", "--collect-only"],
                       cwd=ROOT, env=environment, stdout=subprocess.DEVNULL, check=True)
        return
    subprocess.run([sys.executable, "-m", "compileall", "-qq", "-j2",
                    *(root / "usr/lib").glob("python3*")], env=environment)
    tests = cache / ROOT.relative_to("/")
    if not tests.is_symlink():
        tests.parent.mkdir(parents=True, exist_ok=True)
        tests.symlink_to(PYTHON_CACHE / ROOT.relative_to("/"))
