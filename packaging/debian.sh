#!/bin/bash
# Fetches parts of Debian into a directory, from the mirror that apt is set up with. Nothing is
# installed on this machine, and a directory that already has what is asked for is left alone.
#
#   debian.sh sysroot DIRECTORY ARCH [PACKAGE...]   this release's libraries, to cross-compile against
#   debian.sh chroot DIRECTORY SUITE PACKAGE...     a system to run programs in
#   debian.sh kernel DIRECTORY SUITE ARCH PACKAGE   the files of the kernel that PACKAGE depends on
set -euo pipefail

PATH=$PATH:/usr/sbin:/sbin
here=$(dirname "$0")
keyring=/usr/share/keyrings/debian-archive-keyring.gpg

# shellcheck disable=SC2016 # apt expands it
find_mirror() { apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p; }

source_line() {
	local mirror
	mirror=$(find_mirror)
	[[ $mirror ]] || { apt-get -qq update >&2 && mirror=$(find_mirror); }
	if [[ ! $mirror ]]; then
		echo "debian.sh: apt is set up with no Debian mirror; run this on Debian" >&2
		return 1
	fi
	echo "deb [signed-by=$keyring] $mirror $1 main"
}

# bootstrap SUITE OPTION...
bootstrap() {
	local suite=$1 line
	shift
	line=$(source_line "$suite")
	mmdebstrap --quiet --mode=root --aptopt='APT::Sandbox::User "root"' "$@" "$suite" "$directory" "$line"
}

fetch_sysroot() {
	local arch=$1 link
	shift
	# shellcheck source=/dev/null
	bootstrap "$(. /etc/os-release && echo "$VERSION_CODENAME")" --variant=extract \
		--architectures="${arch/x86_64/amd64}" --include="$*"
	# A link from the root would lead out of the tree.
	find "$directory" -type l -lname '/*' | while read -r link; do
		ln -sfnr "$directory$(readlink "$link")" "$link"
	done
}

fetch_chroot() {
	bootstrap "$1" --variant=apt --include="${*:2}"
}

fetch_kernel() {
	local work=$directory/apt apt image release parts package
	mkdir -p "$work/lists/partial"
	source_line "$1" >"$work/sources.list"
	apt=(-qq -o "APT::Architecture=$2" -o "APT::Architectures::=$2" -o APT::Sandbox::User=root
		-o "Dir::Etc::SourceList=$work/sources.list" -o Dir::Etc::SourceParts=/dev/null
		-o "Dir::State::Lists=$work/lists" -o Dir::State::status=/dev/null -o "Dir::Cache=$work")
	apt-get "${apt[@]}" update
	depends() { apt-cache "${apt[@]}" depends "$1" | awk -v has="$2" '$1 == "Depends:" && $2 !~ /^</ && index($2, has) { print $2 }'; }
	image=$(depends "$3" linux-image- | sed -n 1p)
	image=${image:-$3}
	release=${image#linux-image-}
	# A newer kernel's image and modules are packages of their own.
	mapfile -t parts < <(depends "$image" "$release")
	(cd "$work" && apt-get "${apt[@]}" download "$image" "${parts[@]}")
	for package in "$work"/*.deb; do
		dpkg-deb --extract "$package" "$directory"
	done
	rm -r "$work"
}

# The libraries are part of the request, so that a sysroot is fetched again when procstat needs another.
[[ $1 != sysroot ]] || set -- "$@" "$(CROSS=$3 "$here/packages.sh" list libraries static | xargs)"
action=$1 directory=$(realpath -m "$2") request="$1 ${*:3}"
[[ -f $directory/.fetched && $(<"$directory/.fetched") == "$request" ]] && exit
echo "Getting: $1 $3, into $2"
rm -rf --one-file-system "$directory"
mkdir -p "$directory"
"fetch_$action" "${@:3}"
echo "$request" >"$directory/.fetched"
