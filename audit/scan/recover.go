package scan

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/text"
)

const (
	mostAttempts     = 10
	mostPlaceholders = 20
)

// launch starts the server as its recipe says. If that was only detected and fails, it tries what a
// person would: placeholders for the variables that it asks for, its HTTP port, and a stdio argument.
func (j *buildJob) launch(ctx context.Context) (attempt, error) {
	first, err := j.try(ctx, attempt{recipe: j.server.Recipe})
	if err != nil || first.failure == nil || j.server.StartConfigured {
		return first, err
	}
	failed, arguments := []attempt{first}, j.argumentsToTry(first)
	for last := first; len(failed) < mostAttempts && !isLimit(last.ending); failed = append(failed, last) {
		next, ok := j.mend(last, len(failed) == 1)
		if !ok {
			if len(arguments) == 0 {
				break
			}
			next, arguments = j.withArguments(arguments[0]), arguments[1:]
		}
		if last, err = j.try(ctx, next); err != nil || last.failure == nil {
			return last, err
		}
	}
	return furthest(failed), nil
}

// mend gives the attempt that answers what the last one complained of, if it did.
func (j *buildJob) mend(last attempt, isFirst bool) (attempt, bool) {
	next := attempt{recipe: last.recipe, arguments: last.arguments}
	if last.listensAt != "" {
		next.recipe.URL = last.listensAt
		return next, true
	}
	// Help text lists variables that are not missing.
	if isFirst && usage.MatchString(last.failure.Log) && stdioArgument.MatchString(last.failure.Log) {
		return next, false
	}
	isNew := func(name string) bool {
		return !slices.Contains(next.recipe.Placeholders, name) && !slices.ContainsFunc(j.env(), func(pair string) bool { return strings.HasPrefix(pair, name+"=") })
	}
	names := fewestOf(filter(missingVariables(last.failure.Log), isNew), j.server.Variables, last.failure.Log)
	if len(names) == 0 && (last.failure.Stage == audit.StageList || wantsConfiguration.MatchString(last.failure.Log)) {
		names = filter(j.server.Variables, isNew)
	}
	room := mostPlaceholders - len(next.recipe.Placeholders)
	next.recipe.Placeholders = slices.Sorted(slices.Values(slices.Concat(next.recipe.Placeholders, names[:min(len(names), room)])))
	return next, len(names) > 0 && room > 0
}

func filter(names []string, keep func(string) bool) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !keep(name) })
}

var (
	usage              = regexp.MustCompile(`(?im)^\s*(usage|available commands|commands)\b`)
	stdioArgument      = regexp.MustCompile(`(?im)--stdio\b|--(transport|mode)\b.*\bstdio\b|^\s*stdio\s|[{|,<\[]stdio\b`)
	wantsConfiguration = regexp.MustCompile(`(?i)config|credential|api.?key|token|secret|environment`)
)

// argumentsToTry gives those that the repository or the server's help names and, unless each try
// would cost a whole timeout, the usual subcommand.
func (j *buildJob) argumentsToTry(first attempt) [][]string {
	if first.failure.Stage != audit.StageStart {
		return nil
	}
	candidates := slices.Clone(j.server.Arguments)
	for _, match := range stdioArgument.FindAllStringSubmatch(first.failure.Log, -1) {
		switch {
		case match[1] != "":
			candidates = append(candidates, []string{"--" + strings.ToLower(match[1]), "stdio"})
		case strings.HasPrefix(match[0], "--"):
			candidates = append(candidates, []string{"--stdio"})
		default:
			candidates = append(candidates, []string{"stdio"})
		}
	}
	if !first.timedOut {
		candidates = append(candidates, []string{"stdio"})
	}
	var distinct [][]string
	for _, candidate := range candidates {
		if !slices.ContainsFunc(distinct, func(seen []string) bool { return slices.Equal(seen, candidate) }) {
			distinct = append(distinct, candidate)
		}
	}
	return distinct
}

func (j *buildJob) withArguments(arguments []string) attempt {
	next := attempt{recipe: j.server.Recipe, arguments: arguments}
	start := cmp.Or(next.recipe.Start, text.ShellWords(j.workspace.Entrypoint()...))
	if strings.HasPrefix(start, "npm ") {
		start += " --"
	}
	next.recipe.Start = start + " " + text.ShellWords(arguments...)
	return next
}

// furthest picks the failure that got furthest, the earliest of equals, and notes the others in it.
func furthest(failed []attempt) attempt {
	failed = slices.DeleteFunc(failed, func(a attempt) bool { return a.listensAt != "" && len(failed) > 1 })
	best := max(0, slices.IndexFunc(failed, func(a attempt) bool { return a.failure.Stage == audit.StageList || isLimit(a.ending) }))
	for i, other := range failed {
		if i == best {
			continue
		}
		sentence := text.Quote(describeAttempt(other.recipe)) + ", which failed at the " + string(other.failure.Stage) + " stage"
		if log := other.failure.Log; log != "" {
			sentence += " with " + text.Quote(log[strings.LastIndexByte(log, '\n')+1:])
		}
		failed[best].failure.Tried = append(failed[best].failure.Tried, sentence+".")
	}
	return failed[best]
}

func describeAttempt(recipe audit.Recipe) string {
	words := append(placeholders(recipe.Placeholders), cmp.Or(recipe.Start, "the image's command"))
	if recipe.URL != "" {
		words = append(words, "at", recipe.URL)
	}
	return strings.Join(words, " ")
}
