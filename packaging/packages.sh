#!/bin/bash
# The Debian packages that each make target needs.
#
#   packages.sh check GROUP...     name what is missing, and fail if anything is
#   packages.sh install GROUP...   install what is missing
#
# A package that would start a service is not installed, but unpacked under build/root.
set -euo pipefail

cd "$(dirname "$0")/.."
unpacked=build/root
PATH=$PATH:/usr/sbin:/sbin

program() { command -v "$1" >/dev/null; }
library() { pkg-config --exists "$1" 2>/dev/null; }
module() { "${PYTHON:-/usr/bin/python3}" -c "import $1" 2>/dev/null; }
present() { [[ -e $1 ]]; }
static() { [[ -e $1 ]] && ! ldd "$1" >/dev/null 2>&1; }
library_file() { [[ $(ldconfig -p) == *"$1 "* ]]; }

# A line for each need: the package, how to look for it, and what to look for.
needs() {
	case $1 in
	build) cat <<-END ;;
		gcc program ${CC:-cc}
		libc6-dev present /usr/include/stdio.h
		clang program ${CLANG:-clang}
		bpftool program ${BPFTOOL:-bpftool}
		pkgconf program pkg-config
		libbpf-dev library libbpf
		libelf-dev library libelf
		libtraceevent-dev library libtraceevent
		libtracefs-dev library libtracefs
		libjansson-dev library jansson
		libseccomp-dev library libseccomp
		libdw-dev library libdw
		zlib1g-dev library zlib
		libcapstone-dev library capstone
		libiberty-dev present /usr/include/libiberty/demangle.h
	END
	deb) cat <<-END ;;
		dpkg-dev program dpkg-shlibdeps
	END
	demo) cat <<-END ;;
		wrk program wrk
		libssl3 library_file libssl.so.3
		libpcre2-8-0 library_file libpcre2-8.so.0
		unpack:nginx present $unpacked/usr/sbin/nginx
	END
	test) cat <<-END ;;
		libcmocka-dev library cmocka
		python3-pytest module pytest
		python3-pytest-xdist module xdist
		util-linux program setpriv
		mount program mount
		procps program sysctl
		strace program strace
		jq program jq
		uftrace program uftrace
		g++ program g++
		golang-go program go
		binutils program objcopy
		perl-base program perl
		systemtap-sdt-dev present /usr/include/$("${CC:-cc}" -print-multiarch 2>/dev/null)/sys/sdt.h
	END
	integration) cat <<-END ;;
		bash-completion present /usr/share/bash-completion/bash_completion
		chromium program chromium
		fonts-dejavu-core present /usr/share/fonts/truetype/dejavu/DejaVuSans.ttf
		git program git
		lintian program lintian
		man-db program man
		zsh program zsh
		unpack:prometheus present $unpacked/usr/bin/promtool
		unpack:prometheus-node-exporter present $unpacked/usr/bin/prometheus-node-exporter
	END
	vm) cat <<-END ;;
		qemu-system-x86 program qemu-system-x86_64
		busybox-static static /bin/busybox
		cpio program cpio
		kmod program depmod
		e2fsprogs program mkfs.ext4
		systemd program systemctl
	END
	bench) cat <<-END ;;
		python3 module json
		bpftrace program bpftrace
		libbpf-tools program cpudist
		trace-cmd program trace-cmd
		linux-perf program perf
		procps program pgrep
	END
	fuzz) cat <<-END ;;
		libclang-rt-14-dev present $("${CLANG:-clang}" --print-resource-dir 2>/dev/null)/lib/linux
	END
	lint) cat <<-END ;;
		clang-format program clang-format
		clang-tidy program clang-tidy
		shellcheck program shellcheck
		flake8 module flake8
		node-typescript program tsc
	END
	*)
		echo "packages.sh: no group called $1" >&2
		exit 2
		;;
	esac
}

missing() {
	local group package probe what
	for group; do
		needs "$group" | while read -r package probe what; do
			"$probe" "$what" || echo "$package"
		done
	done
}

unpack() {
	local download
	download=$(mktemp -d)
	chmod 777 "$download" # apt downloads as a user of its own
	(cd "$download" && apt-get -qq download "$1")
	mkdir -p "$unpacked"
	dpkg-deb -x "$download"/*.deb "$unpacked"
	rm -rf "$download"
}

action=$1
shift
mapfile -t wanted < <(missing "$@")
((${#wanted[@]})) || exit 0

if [[ $action == check ]]; then
	echo "procstat cannot be built without: ${wanted[*]}" >&2
	echo "On Debian: sudo apt-get install ${wanted[*]}" >&2
	exit 1
fi
if ((EUID)) || ! program apt-get; then
	echo "Missing: ${wanted[*]#unpack:}. On Debian, run this again with sudo to get them." >&2
	exit 1
fi

echo "Getting: ${wanted[*]#unpack:}"
apt-get -qq update
install=()
for package in "${wanted[@]}"; do
	case $package in
	unpack:*) unpack "${package#unpack:}" ;;
	*) install+=("$package") ;;
	esac
done
((${#install[@]} == 0)) ||
	DEBIAN_FRONTEND=noninteractive apt-get -qq -y --no-install-recommends install "${install[@]}"
