// Package dockerfile parses Dockerfiles, and makes a stranger's Dockerfile fit to hand to an engine.
//
// The engine itself fetches base images and the URLs of ADD, outside any
// sandbox. So the file is written anew, one plain line to an instruction and
// with an id for every image, which leaves the engine nothing to read otherwise
// than it was read here.
package dockerfile

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Refusal is a Dockerfile that will not be built.
type Refusal struct {
	Line   int
	Reason string
}

func (r *Refusal) Error() string {
	return fmt.Sprintf("line %d of the Dockerfile: %s", r.Line, r.Reason)
}

func (i Instruction) refuse(format string, args ...any) error {
	return &Refusal{i.line, fmt.Sprintf(format, args...)}
}

// Options adjusts Rewrite.
type Options struct {
	// Args are the build arguments, which override those before the first FROM.
	Args map[string]string
	// Resolve gives the id of an image. A *Refusal from it gets its line set.
	Resolve func(image string) (string, error)
	// Preamble holds instructions to put first in every stage.
	Preamble []string
}

var (
	plainKeywords = []string{"CMD", "ENTRYPOINT", "ENV", "EXPOSE", "HEALTHCHECK", "LABEL", "MAINTAINER", "SHELL", "STOPSIGNAL", "USER", "VOLUME", "WORKDIR"}
	// A flag can hide no space or second flag behind quotes or escapes.
	flagPattern  = regexp.MustCompile(`^--[a-z-]+(=[\w.:/@${}=,+-]*)?$`)
	stagePattern = regexp.MustCompile(`^[a-z][a-z0-9_.-]*$`)
	// speedFlags only make BuildKit faster, and the classic builder refuses them.
	speedFlags = regexp.MustCompile(`^--link(=|$)|^--mount=(.*,)?type=cache(,|$)`)
)

// Rewrite returns the Dockerfile to build in place of source. What it will not
// build gives a *Refusal.
func Rewrite(source string, opts Options) (string, error) {
	if n := slices.IndexFunc(strings.Split(source, "\n"), func(line string) bool { return !utf8.ValidString(line) }); n >= 0 {
		return "", &Refusal{n + 1, "it is not UTF-8; save the file in that encoding"}
	}
	instructions, escape := Parse(source)
	r := rewriter{Options: opts, globals: map[string]string{}}
	maps.Copy(r.globals, opts.Args)
	lines := []string{"# escape=" + escape}
	for _, i := range instructions {
		if err := r.rewrite(&i); err != nil {
			return "", err
		}
		line := strings.TrimSpace(i.String())
		if strings.HasSuffix(line, escape) {
			return "", i.refuse("it ends in a stray %s; remove that", escape)
		}
		lines = append(lines, line)
		if i.Keyword == "FROM" {
			lines = append(lines, opts.Preamble...)
		}
	}
	if len(r.stages) == 0 {
		return "", &Refusal{1, "there is no FROM; name a base image"}
	}
	return strings.Join(lines, "\n") + "\n", nil
}

type rewriter struct {
	Options
	// globals are the arguments that FROM can use.
	globals map[string]string
	// stages holds the name of each stage so far, or "".
	stages []string
}

func (r *rewriter) rewrite(i *Instruction) error {
	i.Flags = slices.DeleteFunc(i.Flags, speedFlags.MatchString)
	for n, flag := range i.Flags {
		if i.Flags[n] = strings.ReplaceAll(flag, `"`, ""); !flagPattern.MatchString(i.Flags[n]) || strings.Count(flag, `"`)%2 != 0 {
			return i.refuse("cannot read the flag %.60q; write it without spaces, quotes or escapes", flag)
		}
	}
	switch i.Keyword {
	case "FROM":
		return r.from(i)
	case "ARG":
		r.declare(i.Args)
	case "ADD":
		if mayFetch(i.Args) {
			return i.refuse("ADD of a URL or of a variable would have the engine download outside the sandbox; use COPY, or download in a RUN")
		}
		return r.copyFrom(i)
	case "COPY":
		return r.copyFrom(i)
	case "RUN":
		if len(i.Flags) > 0 {
			return i.refuse("RUN %.60s needs BuildKit, which cannot be confined; use COPY and a plain RUN", i.Flags[0])
		}
	case "ONBUILD":
		return i.refuse("ONBUILD is not supported; write the instruction in the stage that needs it")
	default:
		if !slices.Contains(plainKeywords, i.Keyword) {
			return i.refuse("unknown instruction %.40q; here-documents and other BuildKit syntax are not supported", i.Keyword)
		}
	}
	return nil
}

func (r *rewriter) declare(args string) {
	if len(r.stages) > 0 {
		return
	}
	for arg := range strings.FieldsSeq(args) {
		name, value, _ := strings.Cut(arg, "=")
		r.globals[name] = cmp.Or(r.Args[name], r.expand(value))
	}
}

// maxValueBytes stops arguments that double in size from line to line.
const maxValueBytes = 1024

// expand knows $name, ${name} and ${name:-default}.
func (r *rewriter) expand(word string) string {
	value := os.Expand(strings.Trim(word[:min(len(word), maxValueBytes)], `"'`), func(name string) string {
		name, fallback, _ := strings.Cut(name, ":-")
		return cmp.Or(r.globals[name], fallback)
	})
	return strings.Clone(value[:min(len(value), maxValueBytes)])
}

func (r *rewriter) from(i *Instruction) (err error) {
	words, name := strings.Fields(i.Args), ""
	if len(words) == 3 && strings.EqualFold(words[1], "AS") && stagePattern.MatchString(strings.ToLower(words[2])) {
		name = strings.ToLower(words[2])
	} else if len(words) != 1 {
		return i.refuse("write FROM IMAGE, or FROM IMAGE AS NAME")
	}
	base := r.expand(words[0])
	switch lower := strings.ToLower(base); {
	case base == "scratch":
	case base != "" && slices.Contains(r.stages, lower):
		base = lower
	default:
		if base, err = r.resolve(i, base); err != nil {
			return err
		}
	}
	// Without --platform, every stage is for the engine's own.
	i.Flags, i.Args = nil, base
	if name != "" {
		i.Args += " AS " + name
	}
	r.stages = append(r.stages, name)
	return nil
}

func (r *rewriter) copyFrom(i *Instruction) error {
	earlier := r.stages[:max(0, len(r.stages)-1)]
	for n, flag := range i.Flags {
		source, ok := strings.CutPrefix(flag, "--from=")
		if !ok {
			continue
		}
		source = r.expand(source)
		if index := slices.Index(earlier, strings.ToLower(source)); source != "" && index >= 0 {
			source = strconv.Itoa(index)
		} else if index, err := strconv.Atoi(source); err == nil && index >= 0 && index < len(earlier) {
			source = strconv.Itoa(index)
		} else if source, err = r.resolve(i, source); err != nil {
			return err
		}
		i.Flags[n] = "--from=" + source
	}
	return nil
}

func (r *rewriter) resolve(i *Instruction, image string) (string, error) {
	id, err := r.Resolve(image)
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		refusal.Line = i.line
	}
	return id, err
}

// mayFetch reports whether a source of ADD could turn out to be a URL.
func mayFetch(args string) bool {
	var paths []string
	if !strings.HasPrefix(args, "[") {
		paths = strings.Fields(args)
	} else if json.Unmarshal([]byte(args), &paths) != nil {
		return true
	}
	sources := paths[:max(0, len(paths)-1)]
	return slices.ContainsFunc(sources, func(source string) bool { return strings.ContainsAny(source, ":$") })
}
