# Answers the handshake, ping and tools/list as src/index.ts does, with shell built-ins alone.
recording() { while IFS= read -r line; do printf %s "$line"; done <"recorded/$1.json"; }

while IFS= read -r request; do
  case $request in
    *'"method":"initialize"'*) answer="\"result\":$(recording initialize)" ;;
    *'"method":"tools/list"'*) answer="\"result\":$(recording tools)" ;;
    *'"method":"ping"'*) answer='"result":{}' ;;
    *'"id":'*) answer='"error":{"code":-32601,"message":"Method not found"}' ;;
    *) continue ;;
  esac
  id=${request#*'"id":'}
  printf '{"jsonrpc":"2.0","id":%s,%s}\n' "${id%%,*}" "$answer"
done
