#!/bin/bash
# The packages that each make target needs.
#
#   packages.sh check GROUP...     name what is missing or too old, and fail if anything is
#   packages.sh install GROUP...   on Debian, install what is missing
#   packages.sh list GROUP...      print Debian's names for all of it
#
# A package that would start a service is not installed, but unpacked under build/root. CROSS names
# the architecture that is being built for, if it is not this machine's.
set -euo pipefail

cd "$(dirname "$0")/.."
unpacked=build/root
PATH=$PATH:/usr/sbin:/sbin
read -ra cc <<<"${CC:-cc}"
read -ra clang <<<"${CLANG:-clang}"
read -ra pkg_config <<<"${PKG_CONFIG:-pkg-config}"
arch=${CROSS:-$(uname -m)}
cross_prefix=${arch/arm64/aarch64}-linux-gnu

program() { command -v "$1" >/dev/null; }
library() { "${pkg_config[@]}" --exists "$*" 2>/dev/null; }
module() { "${PYTHON:-/usr/bin/python3}" -c "import $1" 2>/dev/null; }
present() { [[ -e $1 ]]; }
static() { [[ -e $1 ]] && ! ldd "$1" >/dev/null 2>&1; }
library_file() { [[ $(ldconfig -p) == *"$1 "* ]]; }
archive() { [[ $("${cc[@]}" "-print-file-name=$1" 2>/dev/null) == /* ]]; }
clang_from() { (($("${clang[@]}" -dumpversion 2>/dev/null | cut -d. -f1) + 0 >= $1)); }

# Whether the compiler finds any of these.
header() {
	local name
	for name; do
		"${cc[@]}" -E -include "$name" - </dev/null >/dev/null 2>&1 && return
	done
	return 1
}

# An archive that is only needed if libelf or libdw was built with that library.
elfutils_archive() {
	[[ " $("${pkg_config[@]}" --static --libs libdw 2>/dev/null) " != *" -l$1 "* ]] || archive "lib$1.a"
}

# Debian 12 has PostgreSQL 15, and Debian 13 has 17.
postgres_version() { if grep -qs '^12' /etc/debian_version; then echo 15; else echo 17; fi; }

# A line for each need: the package, how to look for it, and what to look for. Where Fedora's name for
# the package differs from Debian's, it follows a slash.
needs() {
	case $1 in
	build)
		echo "gcc${CROSS:+-${cross_prefix/_/-}} program ${cc[0]}"
		cat <<-END
			clang clang_from 14
			bpftool program ${BPFTOOL:-bpftool}
			pkgconf/pkgconf-pkg-config program ${pkg_config[0]}
		END
		needs libraries
		;;
	libraries)
		cat <<-END
			libc6-dev/glibc-devel header stdio.h
			libbpf-dev/libbpf-devel library libbpf >= 1.1
			libelf-dev/elfutils-libelf-devel library libelf >= 0.175
			libtraceevent-dev/libtraceevent-devel library libtraceevent >= 1.5
			libtracefs-dev/libtracefs-devel library libtracefs >= 1.6
			libjansson-dev/jansson-devel library jansson >= 2.8
			libseccomp-dev/libseccomp-devel library libseccomp >= 2.5
			libdw-dev/elfutils-devel library libdw >= 0.175
			zlib1g-dev/zlib-devel library zlib
			liblzma-dev/xz-devel library liblzma
			libncurses-dev/ncurses-devel library ncursesw >= 6
			libiberty-dev/binutils-devel header libiberty/demangle.h demangle.h
		END
		[[ $arch != x86_64 ]] || echo "libcapstone-dev/capstone-devel library capstone >= 4"
		;;
	static)
		cat <<-END
			libc6-dev archive libc.a
			libbpf-dev archive libbpf.a
			libelf-dev archive libelf.a
			libtraceevent-dev archive libtraceevent.a
			libtracefs-dev archive libtracefs.a
			libjansson-dev archive libjansson.a
			libseccomp-dev archive libseccomp.a
			libdw-dev archive libdw.a
			zlib1g-dev archive libz.a
			libbz2-dev elfutils_archive bz2
			liblzma-dev archive liblzma.a
			libncurses-dev archive libncursesw.a
			libzstd-dev elfutils_archive zstd
		END
		[[ $arch != x86_64 ]] || echo "libcapstone-dev archive libcapstone.a"
		;;
	cross) cat <<-END ;;
		gcc-${cross_prefix/_/-} program $cross_prefix-gcc
		mmdebstrap program mmdebstrap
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
		python3-pyelftools module elftools
		python3-pytest module pytest
		python3-pytest-xdist module xdist
		util-linux program setpriv
		mount program mount
		procps program sysctl
		strace program strace
		jq program jq
		tmux program tmux
		uftrace program uftrace
		g++ program g++
		golang-go program go
		binutils program objcopy
		xz-utils program xz
		perl-base program perl
		systemtap-sdt-dev header sys/sdt.h
	END
	integration) cat <<-END ;;
		bash-completion present /usr/share/bash-completion/bash_completion
		chromium program chromium
		default-jdk-headless program javac
		fonts-dejavu-core present /usr/share/fonts/truetype/dejavu/DejaVuSans.ttf
		git program git
		lintian program lintian
		linux-perf program perf
		man-db program man
		musl-tools program musl-gcc
		nodejs program node
		openssl program openssl
		redis-tools program redis-check-rdb
		rustc program rustc
		time present /usr/bin/time
		zsh program zsh
		libpq5 library_file libpq.so.5
		libxml2 library_file libxml2.so.2
		libreadline-dev library readline
		unpack:postgresql-$(postgres_version) present $unpacked/usr/lib/postgresql/$(postgres_version)/bin/postgres
		unpack:postgresql-client-$(postgres_version) present $unpacked/usr/lib/postgresql/$(postgres_version)/bin/psql
		unpack:prometheus present $unpacked/usr/bin/promtool
		unpack:prometheus-node-exporter present $unpacked/usr/bin/prometheus-node-exporter
	END
	vm) cat <<-END ;;
		qemu-system-x86 program qemu-system-x86_64
		qemu-system-arm program qemu-system-aarch64
		g++-aarch64-linux-gnu program aarch64-linux-gnu-g++
		mmdebstrap program mmdebstrap
		busybox-static static /bin/busybox
		cpio program cpio
		kmod program depmod
		e2fsprogs program mkfs.ext4
		systemd program systemctl
		runc program runc
	END
	bench) cat <<-END ;;
		python3 module json
		atop program atop
		default-jdk-headless program javac
		bpftrace program bpftrace
		libbpf-tools program cpudist
		trace-cmd program trace-cmd
		linux-perf program perf
		mmdebstrap program mmdebstrap
		procps program pgrep
		time present /usr/bin/time
	END
	runtimes) cat <<-END ;;
		node-typescript program tsc
	END
	fuzz) cat <<-END ;;
		libclang-rt-dev present $("${clang[@]}" --print-resource-dir 2>/dev/null)/lib/linux
	END
	lint) cat <<-END ;;
		clang-format program clang-format
		clang-tidy program clang-tidy
		shellcheck program shellcheck
		flake8 module flake8
		mypy module mypy
		node-typescript program tsc
	END
	*)
		echo "packages.sh: no group called $1" >&2
		exit 2
		;;
	esac
}

# Prints the lines of what is missing.
missing() {
	local group need
	for group; do
		needs "$group" | while read -ra need; do
			"${need[@]:1}" || echo "${need[*]}"
		done
	done
}

debian_names() { cut -d' ' -f1 | cut -d/ -f1 | awk '!seen[$0]++'; }

explain() {
	local probe name at_least version
	while read -r _ probe name at_least version; do
		if [[ $probe == library && $at_least ]] && library "$name"; then
			echo "procstat needs $name $version or later, and this is $("${pkg_config[@]}" --modversion "$name")."
		elif [[ $probe == clang_from ]] && program "${clang[0]}"; then
			echo "procstat needs clang $name or later; CLANG=clang-$name picks another."
		fi
	done <<<"$lacking"
	echo "procstat cannot be built without: ${wanted[*]}"
	if [[ ${CROSS:-} ]]; then
		echo "On Debian, this gets the compiler and the libraries: sudo make sysroot ARCH=$CROSS"
		echo "Elsewhere, SYSROOT names a tree that has the libraries for $CROSS."
		return
	fi
	echo "On Debian or Ubuntu: sudo apt-get install ${wanted[*]}"
	if [[ $1 == static ]]; then
		echo "Fedora and RHEL lack several of these static libraries: build in a Debian container."
	else
		echo "On Fedora or RHEL:   sudo dnf install $(cut -d' ' -f1 <<<"$lacking" | sed 's|.*/||' | xargs)"
		echo "Where those are too old, run 'make static' on Debian 12 or later and copy the one file."
	fi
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
if [[ $action == list ]]; then
	for group; do needs "$group"; done | debian_names
	exit
fi
lacking=$(missing "$@")
[[ $lacking ]] || exit 0
mapfile -t wanted < <(debian_names <<<"$lacking")

if [[ $action == check ]]; then
	explain "$1" >&2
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
