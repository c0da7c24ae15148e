#compdef mcp-referee

_mcp-referee() {
  local -a candidates
  candidates=(${(f)"$(command mcp-referee __complete "${(@)words[2,CURRENT]}" 2>/dev/null)"})
  if (( $#candidates )); then
    compadd -a candidates
  else
    compset -P '--*='
    _files
  fi
}

# The file is either loaded from $fpath, as the function itself, or sourced.
if [[ $funcstack[1] == _mcp-referee ]]; then
  _mcp-referee
else
  (( $+functions[compdef] )) || { autoload -Uz compinit && compinit }
  compdef _mcp-referee mcp-referee
fi
