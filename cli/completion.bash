# Bash completion for jobmem. Commands, options and columns come from --help, so they never drift.
# shellcheck shell=bash

# Offers the lines of standard input that go on from $cur, after the prefix $1. A job's id can hold
# anything, and `compgen -W` would expand it.
_jobmem_offer() {
    local word
    while IFS= read -r word; do
        printf -v word '%s%q' "${1-}" "$word"
        [[ $word == "$cur"* ]] && COMPREPLY+=("$word")
    done
}

_jobmem_offer_paths() {
    compopt -o filenames 2>/dev/null
    mapfile -t COMPREPLY < <(compgen "$1" -- "$cur")
}

# Asks the daemon or the dumps that the line names so far.
_jobmem_offer_jobs() {
    local i value source=()
    for ((i = 2; i < COMP_CWORD - 1; i++)); do
        value=${COMP_WORDS[i + 1]}
        [[ $value == = ]] && value=${COMP_WORDS[i + 2]}
        case ${COMP_WORDS[i]} in
        --socket | --config | --from) source+=("${COMP_WORDS[i]}" "$value") ;;
        esac
    done
    _jobmem_offer < <(timeout 2 "$program" jobs --all -nP -o JOBID "${source[@]}" \
        2>/dev/null </dev/null)
}

# Completes the value of an option by the word that stands for it in the help.
_jobmem_offer_value() {
    case $1 in
    DIR) _jobmem_offer_paths -d ;;
    FILE | PATH) _jobmem_offer_paths -f ;;
    USER*) _jobmem_offer "${cur%"${cur##*,}"}" < <(compgen -u -- "${cur##*,}") ;;
    JOB* | ID*) _jobmem_offer_jobs ;;
    U) _jobmem_offer < <(printf '%s\n' K M G T P) ;;
    KEY) _jobmem_offer < <(printf '%s\n' user account partition name host day) ;;
    COLS)
        [[ $cur == *[a-z]* ]] && cur=${cur^^}
        _jobmem_offer "${cur%"${cur##*[,+-]}"}" < <(
            sed -n '/^Columns:/,/^$/s/^  \([A-Z][^ ]*\) .*/\1/p' <<<"$help"
        )
        ;;
    NAME)
        [[ $option == --scheduler ]] &&
            _jobmem_offer < <(printf '%s\n' slurm htcondor lsf pbs torque gridengine flux oar)
        ;;
    esac
}

# After `jobmem run [OPTION]... --` comes a command line of its own.
_jobmem_offer_command() {
    local i
    for ((i = 2; i < COMP_CWORD; i++)); do
        [[ ${COMP_WORDS[i]} == -- ]] || continue
        if declare -F _command_offset >/dev/null; then
            _command_offset $((i + 1))
        elif ((i + 1 == COMP_CWORD)); then
            _jobmem_offer_paths -c
        else
            _jobmem_offer_paths -f
        fi
        return 0
    done
    return 1
}

_jobmem() {
    local program=${COMP_WORDS[0]/#\~/$HOME} command=${COMP_WORDS[1]} help
    local cur=${COMP_WORDS[COMP_CWORD]} option=${COMP_WORDS[COMP_CWORD - 1]}
    COMPREPLY=()
    if ((COMP_CWORD == 1)) || [[ $command == help ]]; then
        _jobmem_offer < <("$program" --help | sed -n 's/^  \([a-z]*\)   *.*/\1/p'
            [[ $cur == -* ]] && printf '%s\n' --help --version)
        return 0
    fi
    [[ $command == run ]] && _jobmem_offer_command && return 0
    help=$("$program" "$command" --help 2>/dev/null) || return 0

    # Bash splits --option=value into three words.
    [[ $cur == = ]] && cur=
    [[ $option == = ]] && option=${COMP_WORDS[COMP_CWORD - 2]}
    local takes_value="  (-[[:alpha:]], )?$option(, --[a-z-]+)? ([A-Z]+)"
    if [[ $option =~ ^-[[:alnum:]-]+$ && $help =~ $takes_value ]]; then
        _jobmem_offer_value "${BASH_REMATCH[3]}"
    elif [[ $cur != -* && $command == @(show|dump|compare|advise|wait) ]]; then
        _jobmem_offer_jobs
    else
        _jobmem_offer < <(sed -En 's/^  (-[[:alpha:]], |    )(--[a-z0-9-]+).*/\2/p' <<<"$help")
    fi
    return 0
}

complete -F _jobmem jobmem
