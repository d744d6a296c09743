"""Fetches a Debian kernel into build/vm, installing nothing, and makes an initramfs for it."""
import lzma
import re
import shutil
import subprocess
from pathlib import Path

HERE = Path(__file__).resolve().parent
CACHE = HERE.parents[1] / "build/vm"
META_PACKAGES = {"6.1": "linux-image-amd64", "6.12": "linux-image-6.12-amd64"}
MODULES = ["virtio_pci", "9pnet_virtio", "9p", "overlay", "loop", "crc32c_generic", "ext4"]


def output(*command, **options):
    return subprocess.run([str(word) for word in command], check=True, stdout=subprocess.PIPE,
                          **options).stdout


def download(series, work):
    """Unpacks the package under `work`, and returns the kernel's release."""
    def fetch():
        needs = output("apt-cache", "depends", META_PACKAGES[series], text=True)
        package = re.search(r"Depends: (linux-image-\S+)", needs)[1]
        output("apt-get", "-qq", "-o", "APT::Sandbox::User=root", "download", package, cwd=work)
        return package

    try:
        package = fetch()
    except (subprocess.CalledProcessError, TypeError):  # the package lists are old, or missing
        output("apt-get", "-qq", "update")
        package = fetch()
    output("dpkg-deb", "--extract", next(work.glob("*.deb")), work)
    if not (work / "lib").exists():
        (work / "lib").symlink_to("usr/lib")
    return package.removeprefix("linux-image-")


def copy_modules(work, release, to):
    """The modules for the host's files and for ext4, numbered in the order they load in."""
    output("depmod", "--basedir", work, release)
    plan = output("modprobe", "--dirname", work, "--set-version", release, "--show-depends",
                  "--all", *MODULES, text=True)
    for number, path in enumerate(dict.fromkeys(re.findall(r"^insmod (\S+)", plan, re.M))):
        data = Path(path).read_bytes()
        (to / f"{number:02}.ko").write_bytes(lzma.decompress(data) if ".xz" in path else data)


def prepare(series):
    """Returns the kernel's image and its initramfs."""
    home = CACHE / "+".join([series, *MODULES])
    files = home / "initramfs"
    if not (home / "vmlinuz").exists():
        shutil.rmtree(home, ignore_errors=True)
        for directory in (files, home / "work"):
            directory.mkdir(parents=True)
        release = download(series, home / "work")
        copy_modules(home / "work", release, files)
        shutil.move(home / f"work/boot/vmlinuz-{release}", home / "vmlinuz")
        shutil.rmtree(home / "work")
    shutil.copy("/bin/busybox", files)
    shutil.copy(HERE / "init.sh", files / "init")
    names = "\n".join(path.name for path in files.iterdir()).encode()
    (home / "initramfs.cpio").write_bytes(
        output("cpio", "--create", "--format=newc", "--quiet", cwd=files, input=names))
    return home / "vmlinuz", home / "initramfs.cpio"
