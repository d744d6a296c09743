# Completion of procstat(1), for bash-completion.
# shellcheck shell=bash

# A process chooses its own name, so none is given to compgen -W, which would expand it.
_procstat_names() {
	local file name
	for file in /proc/[0-9]*/comm; do
		IFS= read -r name 2>/dev/null <"$file" || continue
		printf -v name %q "$name"
		[[ $name == "$cur"* && $name != -* ]] && COMPREPLY+=("$name")
	done
	return 0
}

_procstat_words() {
	mapfile -t COMPREPLY < <(compgen "$@" -- "$cur")
}

_procstat_cgroups() {
	local path
	compopt -o filenames -o nospace 2>/dev/null
	[[ $cur == /* ]] && _filedir -d && return
	for path in /sys/fs/cgroup/"$cur"*/; do
		[[ -d $path ]] && COMPREPLY+=("${path#/sys/fs/cgroup/}")
	done
}

_procstat() {
	# shellcheck disable=SC2034 # _init_completion sets them
	local cur prev words cword split at pids
	local -A takes=(
		# From the option table:
	)

	for ((at = 1; at < COMP_CWORD; at++)); do
		[[ ${COMP_WORDS[at]} == -- ]] && _command_offset $((at + 1)) && return
	done
	_init_completion -s || return
	case ${takes[${prev:--}]-} in
	'')
		if [[ $cur == -* ]]; then
			_procstat_words -W "${!takes[*]}"
		elif [[ " ${words[*]}" == *" --compare"* ]]; then
			_filedir
		else
			_procstat_names
		fi
		;;
	=*) _procstat_words -W "${takes[$prev]#=}" ;;
	PID*)
		pids=(/proc/[0-9]*)
		local head=${cur%"${cur##*,}"} cur=${cur##*,}
		_procstat_words -P "$head" -W "${pids[*]#/proc/}"
		;;
	PATH) _procstat_cgroups ;;
	USER) _procstat_words -u ;;
	FILE*) _filedir ;;
	esac
}

complete -F _procstat procstat
