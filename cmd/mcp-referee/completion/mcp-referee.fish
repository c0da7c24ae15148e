function __mcp_referee_candidates
    set -l word (commandline -ct)
    command mcp-referee __complete (commandline -opc)[2..] "$word" 2>/dev/null | string match -e ''
end

complete -c mcp-referee -n '__mcp_referee_candidates >/dev/null' -f -a '(__mcp_referee_candidates)'
