# Answers as src/index.ts does, with shell built-ins alone: the handshake from a recording, and
# tools/list from the declarations in src/tools.ts.
handshake() { while IFS= read -r line; do printf %s "$line"; done <recorded/initialize.json; }
tools() {
  while IFS= read -r line; do
    case $line in
      //*) ;;
      export*) printf '[' ;;
      *) printf %s "${line%;}" ;;
    esac
  done <src/tools.ts
}

while IFS= read -r request; do
  case $request in
    *'"method":"initialize"'*) answer="\"result\":$(handshake)" ;;
    *'"cursor":'*) answer='"error":{"code":-32602,"message":"There is only one page."}' ;;
    *'"method":"tools/list"'*) answer="\"result\":{\"tools\":$(tools)}" ;;
    *'"method":"ping"'*) answer='"result":{}' ;;
    *'"id":'*) answer='"error":{"code":-32601,"message":"Method not found"}' ;;
    *) continue ;;
  esac
  id=${request#*'"id":'}
  printf '{"jsonrpc":"2.0","id":%s,%s}\n' "${id%%,*}" "$answer"
done
