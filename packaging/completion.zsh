#compdef procstat

local curcontext=$curcontext state state_descr line file name
local -i dashes=${words[(i)--]}
local -A opt_args
local -a names expl specs=(
	# From the option table:
)

if ((dashes < CURRENT)); then
	shift $dashes words
	((CURRENT -= dashes))
	_normal
	return
fi

_arguments -C -s $specs '*:process name:->NAME' && return
case $state in
NAME)
	(($+opt_args[--compare])) && { _files; return }
	for file in /proc/<->/comm(N); do
		{ IFS= read -r name <$file } 2>/dev/null && names+=($name)
	done
	_wanted processes-names expl 'process name' compadd -a names
	;;
PID*) _sequence _pids ;;
PATH) _path_files -/ -W /sys/fs/cgroup ;;
USER) _users ;;
FILE*) _files ;;
*) _message -e values $state_descr ;;
esac
