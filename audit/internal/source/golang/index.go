package golang

import (
	"cmp"
	"go/ast"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/lists"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/locator"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/match"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/memo"
)

// Index knows the declarations in the files that it was given.
type Index struct {
	locator.Input
	machine machine
	indexed map[string]bool
	// derived gives the listed names that were made from a declared one, in any batch.
	derived map[string][]string

	latest batch
	usage  usage
}

// batch is what one call of Add brought.
type batch struct {
	files   []string
	servers []*declaration
	// byName holds the other declarations by their name, which may have holes.
	byName   map[string][]view
	chosen   memo.Map[locator.Key, []*view]
	printers memo.Map[*file, []printer]
}

// NewIndex returns an empty index. Of rival declarations, it prefers one in an anchor's package.
func NewIndex(in locator.Input) *Index {
	wanted := listedNames{}
	for _, kind := range slices.Backward(audit.ListKinds()) {
		for _, name := range in.Names(kind) {
			wanted[name] = kind
		}
	}
	delete(wanted, "")
	l := &loader{files: in.Files, moduleDirs: map[string]string{}}
	return &Index{
		Input:   in,
		machine: machine{loader: l, wanted: wanted, orphanParameters: map[string][]site{}, run: &run{}},
		indexed: map[string]bool{},
		derived: map[string][]string{},
	}
}

// Extension is that of Go files.
func (*Index) Extension() string { return ".go" }

// LimitHit describes a limit that kept a file from being parsed, if one did.
func (x *Index) LimitHit() string {
	if x.machine.steps > maxSteps {
		return "the Go sources take too many steps to follow"
	}
	return x.machine.loader.limitHit
}

// Add indexes the named files and the packages that they import.
func (x *Index) Add(names []string) {
	m := &x.machine
	x.latest = batch{files: x.withImports(names), byName: map[string][]view{}}
	relevant := x.parseIf(m.wanted.relevantToFile)
	usesName := m.usesNamesOf(relevant)
	relevant = lists.Distinct(append(relevant, x.parseIf(usesName)...))
	// The files that name the most items get the largest share of steps.
	named := map[*file]int{}
	for _, f := range relevant {
		named[f] = m.wanted.countIn(f.Text)
	}
	slices.SortStableFunc(relevant, func(a, b *file) int { return named[b] - named[a] })
	known := len(m.declarations)
	// As in the program, registries are filled before other code reads them.
	for _, early := range []bool{true, false} {
		for _, f := range relevant {
			for _, decl := range f.syntax.Decls {
				if at := (site{f, decl}); runsEarly(decl) == early && (early || m.wanted.relevantTo(at.text()) || usesName(at.text())) {
					m.runSeparately(at, func() { m.explore(at) })
				}
			}
		}
	}
	for _, d := range m.declarations[known:] {
		if d.kind == audit.KindServer {
			x.latest.servers = append(x.latest.servers, d)
			continue
		}
		for _, name := range d.names() {
			x.latest.byName[name.text] = append(x.latest.byName[name.text], view{declaration: d, name: name})
		}
	}
}

// usesNamesOf gives a test of whether code refers to one of the files' constants or tables of listed names.
func (m *machine) usesNamesOf(files []*file) func(text string) bool {
	labels := map[string]bool{}
	for _, f := range files {
		for _, decl := range f.syntax.Decls {
			general, _ := decl.(*ast.GenDecl)
			for _, spec := range cmp.Or(general, new(ast.GenDecl)).Specs {
				text := site{f, spec}.text()
				if named, ok := spec.(*ast.ValueSpec); ok && m.wanted.countIn(text) > 0 && !match.ContainsAny(text, fileMarkers...) {
					labels[named.Names[0].Name] = true
				}
			}
		}
	}
	return func(text string) bool {
		if len(labels) == 0 {
			return false
		}
		for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
			if labels[word] {
				return true
			}
		}
		return false
	}
}

// parseIf parses the files of the latest batch whose text is wanted.
func (x *Index) parseIf(wanted func(text string) bool) (files []*file) {
	for _, name := range x.latest.files {
		if source, err := x.Files.Read(name); err == nil && wanted(source.Text) {
			if f := x.machine.loader.parse(name); f != nil {
				files = append(files, f)
			}
		}
	}
	return files
}

// withImports lists the Go files among names and all that they import, less those added before.
func (x *Index) withImports(names []string) []string {
	l := x.machine.loader
	queue := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !isSource(name) })
	for _, name := range queue {
		l.moduleAround(path.Dir(name))
	}
	var added []string
	for queued := map[*pkg]bool{}; len(queue) > 0; queue = queue[1:] {
		if x.indexed[queue[0]] {
			continue
		}
		x.indexed[queue[0]] = true
		added = append(added, queue[0])
		for _, p := range l.importsOf(queue[0]) {
			if !queued[p] {
				queued[p], queue = true, append(queue, p.names...)
			}
		}
	}
	return added
}

func runsEarly(decl ast.Decl) bool {
	function, ok := decl.(*ast.FuncDecl)
	return !ok || function.Name.Name == "init"
}

// explore runs a top-level declaration, knowing nothing of its arguments.
func (m *machine) explore(at site) {
	switch decl := at.node.(type) {
	case *ast.FuncDecl:
		if decl.Recv.NumFields() > 0 && slices.Contains(namingMethods, decl.Name.Name) {
			m.recognizeMethods(at)
		} else {
			m.enter(declaredFunction(at, nil).fn, call{})
		}
	case *ast.GenDecl:
		for _, spec := range decl.Specs {
			if spec, ok := spec.(*ast.ValueSpec); ok {
				for i := range spec.Values {
					m.global(at.file.pkg.symbolOf(at.with(spec), i))
				}
			}
		}
	}
}

// symbolOf is one variable of a spec. One named _ is not among the package's symbols.
func (p *pkg) symbolOf(spec site, index int) *symbol {
	names := spec.node.(*ast.ValueSpec).Names
	index = min(index, len(names)-1)
	if sym := p.symbols[names[index].Name]; sym != nil && sym.at == spec && sym.index == index {
		return sym
	}
	return &symbol{at: spec, index: index}
}
