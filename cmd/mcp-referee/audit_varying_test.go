package main

import "testing"

// restless prints a folder of its own, lists its process id, and adds a tool soon after it is listed.
const restless = `
echo "Using $(mktemp -u | tr 0-9 x)"
late=
while IFS= read -r request; do
  [ -e "added.$$" ] && late=',{"name":"late","inputSchema":{"type":"object"}}'
  case $request in
    *'"method":"initialize"'*) answer='"result":{"protocolVersion":"2025-11-25","capabilities":{"tools":{"listChanged":true}}}' ;;
    *'"method":"tools/list"'*) answer='"result":{"tools":[{"name":"a","description":"'"$1 in $$"'","inputSchema":{"type":"object"}}'$late']}' ;;
    *notifications/initialized*) (sleep 0.4; : >"added.$$"; echo '{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}') & continue ;;
    *'"id":'*) answer='"error":{"code":-32601,"message":"Method not found"}' ;;
    *) continue ;;
  esac
  id=${request#*'"id":'}
  printf '{"jsonrpc":"2.0","id":%s,%s}\n' "${id%%,*}" "$answer"
done
wait
`

func TestACommandIsListedWithItsLateToolsAndSavedWithWhatItVaries(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	write(t, dir, "server.sh", restless)
	run := func(flag, words string) finished {
		cmd := program(dir, "audit", "--format", "json", flag, "base.json", "--", "sh", "server.sh", words)
		cmd.Env = append(cmd.Env, listenAsUsual+"=1")
		return finish(t, cmd)
	}
	if server := run("--save-catalog", "Reads").server(); server.Tools != 2 {
		t.Errorf("%d tools", server.Tools)
	}
	if server := run("--base-catalog", "Reads").expect(0).server(); len(server.Changes) != 0 {
		t.Errorf("unchanged, it has %+v", server.Changes)
	}
	if server := run("--base-catalog", "Wipes").expect(0).server(); len(server.Changes) != 1 {
		t.Errorf("reworded, it has %+v", server.Changes)
	}
}
