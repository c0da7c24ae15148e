package build

import (
	"regexp"
	"slices"
	"strings"
)

var (
	complaint = regexp.MustCompile(`(?i)missing|requir|not (set|defined|found|provided|configured|specified)|` +
		`must|unset|undefined|provide|\bset\b|KeyError|environment|\benv\b|empty|invalid`)
	variableName = regexp.MustCompile(`\b[A-Z][A-Z0-9]*(_[A-Z0-9]+)+\b|\b[A-Z0-9]*(TOKEN|APIKEY|SECRET|PASSWORD)\b`)
	// requiredField is how pydantic and zod name a setting: on one line, with the complaint on the next.
	requiredField = regexp.MustCompile(`(?m)^([A-Za-z]\w*)\n\s+Field required|"path": \[\s*"([A-Z]\w+)"`)
	// notASecret is an error code, or a switch that a made-up value would only break.
	notASecret = regexp.MustCompile(`^(ERR|NODE|NPM|PYTHON|GO|LD|XDG|HTTPS?|SSL)_|_(ERROR|FOUND|FAILED|PROXY|MODE|LEVEL|TRANSPORT)$|^EAI_`)
)

// missingVariables gives the variables that a log says the server lacks.
func missingVariables(log string) []string {
	var names []string
	listing := false
	for line := range strings.Lines(log) {
		// A complaint that ends in a colon is followed by a list.
		trimmed := strings.TrimSpace(line)
		complains := complaint.MatchString(line) && !strings.HasPrefix(trimmed, "at ")
		if listing = listing && trimmed != "" && !strings.HasPrefix(trimmed, "at "); complains || listing {
			names = append(names, variableName.FindAllString(line, -1)...)
		}
		listing = listing || complains && strings.HasSuffix(trimmed, ":")
	}
	for _, field := range requiredField.FindAllStringSubmatch(log, -1) {
		names = append(names, strings.ToUpper(field[1]+field[2]))
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), notASecret.MatchString)
}

var (
	alternatives = regexp.MustCompile(`(?i)\b(or|either|one of)\b`)
	plainSecret  = regexp.MustCompile(`(TOKEN|API_?KEY)$`)
)

// fewestOf narrows missing variables down, since a server may offer two ways to log in and refuse
// both at once. What is left out and needed after all, it asks for again.
func fewestOf(missing, declared []string, log string) []string {
	if known := filter(missing, func(name string) bool { return slices.Contains(declared, name) }); len(known) > 0 {
		missing = known
	}
	if len(missing) > 1 && alternatives.MatchString(log) {
		return []string{missing[max(0, slices.IndexFunc(missing, plainSecret.MatchString))]}
	}
	return missing
}

// Placeholders gives K=V pairs. A value has the form that its name suggests, but never looks
// like a real token, which some servers would check over the network.
func Placeholders(names []string) []string {
	pairs := make([]string, len(names))
	for i, name := range names {
		value := "placeholder"
		switch name[strings.LastIndexByte(name, '_')+1:] {
		case "URL", "URI", "ENDPOINT":
			value = "https://placeholder.invalid"
		case "HOST", "DOMAIN":
			value = "placeholder.invalid"
		case "EMAIL":
			value = "placeholder@placeholder.invalid"
		case "PORT":
			value = "3000"
		case "DIR", "DIRECTORY", "ROOT", "PATH":
			value = "/tmp"
		}
		pairs[i] = name + "=" + value
	}
	return pairs
}
