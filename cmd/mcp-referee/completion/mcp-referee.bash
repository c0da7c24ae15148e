_mcp_referee() {
  local candidate words=("${COMP_WORDS[@]:1:COMP_CWORD}")
  [[ ${COMP_WORDS[COMP_CWORD]} != = ]] || words+=("")
  COMPREPLY=()
  while IFS= read -r candidate; do
    COMPREPLY+=("$candidate")
  done < <(command mcp-referee __complete "${words[@]}" 2>/dev/null)
}
complete -o default -F _mcp_referee mcp-referee
