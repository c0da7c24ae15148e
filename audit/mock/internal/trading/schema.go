package trading

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
)

// arguments are those of one call, as they were sent.
type arguments map[string]json.RawMessage

func (a arguments) text(name string) (value string) {
	_ = json.Unmarshal(a[name], &value) // Anything else is as good as no text.
	return value
}

func (a arguments) number(name string) (value float64) {
	_ = json.Unmarshal(a[name], &value) // Anything else is as good as zero.
	return value
}

// parameter is the one source of both what a tool's schema says and what the server enforces.
type parameter struct {
	name, description string
	optional          bool
	// most makes it an integer from 1 to that. Otherwise it is text, and one of choices if there are any.
	most    int
	choices []string
}

func (p parameter) schema() object {
	switch {
	case p.most > 0:
		return object{"type": "integer", "description": p.description, "minimum": 1, "maximum": p.most}
	case p.choices != nil:
		return object{"type": "string", "description": p.description, "enum": p.choices}
	}
	return object{"type": "string", "description": p.description, "minLength": 1}
}

// objection says what is wrong with the parameter's argument, or nothing.
func (p parameter) objection(given arguments) string {
	number, text := given.number(p.name), given.text(p.name)
	switch {
	case given[p.name] == nil && p.optional:
	case given[p.name] == nil:
		return p.name + " is required"
	case p.most > 0 && (number < 1 || number > float64(p.most) || number != math.Trunc(number)):
		return fmt.Sprintf("%s must be an integer from 1 to %d", p.name, p.most)
	case p.choices != nil && !slices.Contains(p.choices, text):
		return p.name + " must be one of: " + strings.Join(p.choices, ", ")
	case p.most == 0 && text == "":
		return p.name + " must be text that is not empty"
	}
	return ""
}

func inputSchema(parameters []parameter) object {
	properties, required := object{}, []string{}
	for _, p := range parameters {
		if properties[p.name] = p.schema(); !p.optional {
			required = append(required, p.name)
		}
	}
	return object{"type": "object", "properties": properties, "required": required, "additionalProperties": false}
}

// record is the schema of an object that has just these properties.
func record(properties object) object {
	return object{"type": "object", "properties": properties, "required": slices.Sorted(maps.Keys(properties)), "additionalProperties": false}
}

func field(kind, description string) object { return object{"type": kind, "description": description} }

func objections(parameters []parameter, given arguments) []string {
	var found []string
	for _, p := range parameters {
		if objection := p.objection(given); objection != "" {
			found = append(found, objection)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if !slices.ContainsFunc(parameters, func(p parameter) bool { return p.name == name }) {
			found = append(found, fmt.Sprintf("%q is not a parameter", name))
		}
	}
	return found
}
