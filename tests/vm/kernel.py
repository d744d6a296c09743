"""Fetches a Debian kernel into build/vm, installing nothing, and makes an initramfs for it."""
import lzma
import re
import shutil
import subprocess
from collections import namedtuple
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
CACHE = ROOT / "build/vm"
ARM64_ROOT = ROOT / "build/arm64/sysroot"
MODULES = ["virtio_pci", "9pnet_virtio", "9p", "overlay", "loop", "crc32c_generic", "ext4"]

Source = namedtuple("Source", "suite arch package")
Kernel = namedtuple("Kernel", "arch image initramfs")
SOURCES = {
    "5.10": Source("bullseye", "amd64", "linux-image-amd64"),
    "6.1": Source("bookworm", "amd64", "linux-image-amd64"),
    "6.1-rt": Source("bookworm", "amd64", "linux-image-rt-amd64"),
    "6.12": Source("trixie", "amd64", "linux-image-amd64"),
    "newest": Source("trixie-backports", "amd64", "linux-image-amd64"),
    "arm64": Source("bookworm", "arm64", "linux-image-arm64"),
}


def output(*command, **options):
    return subprocess.run([str(word) for word in command], check=True, stdout=subprocess.PIPE,
                          **options).stdout


def source_of(name):
    """One of SOURCES, or SUITE:PACKAGE for any other kernel that the mirror has."""
    if name in SOURCES:
        return SOURCES[name]
    suite, package = name.split(":")
    return Source(suite, "arm64" if package.endswith("arm64") else "amd64", package)


def root_of(arch):
    """The files that a guest of that architecture runs on."""
    return ARM64_ROOT if arch == "arm64" else Path("/")


def copy_modules(work, to):
    """The modules for the host's files and for ext4, numbered in the order they load in."""
    if not (work / "lib").exists():
        (work / "lib").symlink_to("usr/lib")
    release = next((work / "lib/modules").iterdir()).name
    output("depmod", "--basedir", work, release)
    # It fails for a module that this kernel no longer has, and still lists the rest.
    plan = subprocess.run(["modprobe", "--quiet", "--dirname", work, "--set-version", release,
                           "--show-depends", "--all", *MODULES], stdout=subprocess.PIPE, text=True)
    for number, path in enumerate(dict.fromkeys(re.findall(r"^insmod (\S+)", plan.stdout, re.M))):
        data = Path(path).read_bytes()
        (to / f"{number:02}.ko").write_bytes(lzma.decompress(data) if ".xz" in path else data)


def prepare(name):
    source = source_of(name)
    home = CACHE / "kernels" / "+".join([*source, *MODULES])
    files, work = home / "initramfs", home / "work"
    if not (home / "vmlinuz").exists():
        shutil.rmtree(home, ignore_errors=True)
        files.mkdir(parents=True)
        output(ROOT / "packaging/debian.sh", "kernel", work, *source)
        copy_modules(work, files)
        shutil.move(next(path for path in work.rglob("vmlinuz*") if not path.is_symlink()),
                    home / "vmlinuz")
        shutil.rmtree(work)
    shutil.copy(root_of(source.arch) / "bin/busybox", files)
    shutil.copy(HERE / "init.sh", files / "init")
    names = "\n".join(path.name for path in files.iterdir()).encode()
    (home / "initramfs.cpio").write_bytes(
        output("cpio", "--create", "--format=newc", "--quiet", cwd=files, input=names))
    return Kernel(source.arch, home / "vmlinuz", home / "initramfs.cpio")
