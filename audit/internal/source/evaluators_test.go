package source

import "testing"

func TestJavaScriptValues(t *testing.T) {
	for name, code := range map[string]string{
		"destructuring with defaults": `
const inner = { ⟦given.a⟧a: z.string() };
const { given = {}, absent = { ⟦absent.b⟧b: z.string() }, key: renamed } = { given: inner, key: {
  ⟦renamed.c⟧c: z.string() } };
⟦given⟧s.registerTool("given", { inputSchema: given }, run);
⟦absent⟧s.registerTool("absent", { inputSchema: absent }, run);
⟦renamed⟧s.registerTool("renamed", { inputSchema: renamed }, run);`,
		"lists that are joined and mapped": `
const first = [⟦first⟧"first"];
const names = first.concat([⟦second⟧"second"], wide ? [
  ⟦third⟧"third"] : []).map((name) => name);
for (const name of names) s.registerTool(name, {}, run);`,
		"arguments of super": `
class Base { constructor(shape) { this.shape = shape; } }
class Counter extends Base { constructor() { super({
  ⟦count.a⟧a: z.string() }); } }
⟦count⟧s.registerTool("count", { inputSchema: new Counter().shape }, run);`,
	} {
		t.Run(name, func(t *testing.T) { checkJSMarks(t, tree{"a.ts": zodImport + code}) })
	}
}

func TestPythonValues(t *testing.T) {
	checkPythonMarks(t, tree{
		"names.py": `NAME = "imported"`,
		"app.py": `from mcp.server.fastmcp import FastMCP
try:
    from names import NAME as IMPORTED
except ImportError:
    IMPORTED = "fallback"
app = FastMCP("a")

def pick(short):
    if not short:
        name = "long"  # ← exact tool long /name
    else:
        name = "short"  # ← exact tool short /name
    return name

class Names:
    @property
    def own(self):
        return "own"  # ← exact tool own /name

@app.tool(name=pick(False))
def one(a: int): ...  # ← exact tool long ~a
@app.tool(name=pick(True))
def two(b: int): ...  # ← exact tool short ~b
@app.tool(name=Names().own)
def three(): ...
@app.tool(name=IMPORTED)  # ← exact tool imported /name
def four(): ...
`,
	}, pyListing("long a", "short b", "own", "imported"))
}
