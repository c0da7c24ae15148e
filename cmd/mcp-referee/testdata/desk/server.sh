# A server for 2026-07-28 that keeps the contracts of its config, in shell built-ins alone. Each
# entry of ../breaches.json is an edit of this file that breaks one of them.
signals='{"name": "list_signals", "description": "List the synthetic signals of the day.",
  "inputSchema": {"type": "object", "properties": {}, "additionalProperties": false},
  "annotations": {"readOnlyHint": true, "destructiveHint": false, "openWorldHint": true}}'
preview='{"name": "preview_order", "description": "Show what an order would cost on paper.",
  "inputSchema": {"type": "object", "additionalProperties": false, "properties": {"units": {"type": "integer", "description": "The size."}}},
  "outputSchema": {"type": "object", "properties": {"price": {"type": "number"}}},
  "annotations": {"readOnlyHint": true, "destructiveHint": false, "openWorldHint": false}}'
confirm='{"name": "confirm_order", "description": "Confirm an order that was previewed.",
  "inputSchema": {"type": "object", "additionalProperties": false, "required": ["account_id", "risk_hash"], "properties": {
    "account_id": {"type": "string", "description": "Who pays."},
    "risk_hash": {"type": "string", "description": "What was approved."}}},
  "annotations": {"readOnlyHint": false, "destructiveHint": true, "openWorldHint": false}}'

set -f
type='"resultType":"complete"' name=desk cache='"ttlMs":0,"cacheScope":"public"' count=0
send() { id=${request#*'"id":'}; echo '{"jsonrpc":"2.0","id":'"${id%%,*}", $1'}'; }
result() { send '"result":{'"$type,$1"',"_meta":{"io.modelcontextprotocol/serverInfo":{"name":"'$name'","version":"1"}}}'; }
error() { send '"error":{"code":'"$1"',"message":"'"$2"'","data":{"supported":["2026-07-28"],"requested":""}}'; }
refuse() { result '"isError":true,"content":[{"type":"text","text":"'"$1"'"}]'; }

call() {
  [ -z "$CALL_LOG" ] || echo "$request" >>"$CALL_LOG"
  count=$((count + 1))
  case $request in
    *list_signals*) result '"content":[]' ;;
    *preview_order*) result '"content":[],"structuredContent":{"executable":false,"price":1085}' ;;
    *'{"account_id":"a1","risk_hash":"h1"}'*) refuse no_execution ;;
    *) error -32602 'Invalid arguments' ;;
  esac
}

while IFS= read -r request; do
  case $request in
    *'"method":"notifications/'*) ;;
    *'protocolVersion":"2026-07-28"'*clientCapabilities*)
      case $request in
        *'"cursor"'*) error -32602 'Invalid cursor' ;;
        *server/discover*) result "$cache"',"supportedVersions":["2026-07-28"],"capabilities":{"tools":{}}' ;;
        *tools/list*) result "$cache"',"tools":['"$signals,$preview,$confirm]" ;;
        *tools/call*) call ;;
        *) error -32601 'Method not found' ;;
      esac ;;
    *'protocolVersion":"2026-07-28"'*) error -32602 'Incomplete _meta' ;;
    *) error -32022 'Unsupported version' ;;
  esac
done
