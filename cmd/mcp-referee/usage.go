package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

// withHelpFlag takes "help audit" for "audit --help", and no argument for "--help".
func withHelpFlag(args []string) []string {
	if len(args) > 0 && args[0] != "help" {
		return args
	}
	return slices.Concat(args[min(len(args), 1):], []string{"--help"})
}

// withCure adds to the parser's complaint what to write instead, or where to read that.
func withCure(err error) error {
	fault, ok := errors.AsType[*kong.ParseError](err)
	if !ok || fault.Context == nil {
		return err
	}
	// A choice that may be left out has the empty one among its values.
	complaint := strings.Replace(err.Error(), `one of "",`, "one of ", 1)
	command := fault.Context.Selected()
	if command == nil {
		return fmt.Errorf("%s\n`mcp-referee --help` lists the commands", complaint)
	}
	if command.Name == "audit" && strings.HasPrefix(complaint, "unexpected argument") {
		return fmt.Errorf("%s; a server's command goes after --, as in: audit -- node dist/index.js", complaint)
	}
	for _, flag := range command.Flags {
		if strings.HasPrefix(complaint, "--"+flag.Name+":") {
			return fmt.Errorf("%s\n  %s  %s", complaint, flag, flag.Help)
		}
	}
	for _, argument := range command.Positional {
		if strings.Contains(complaint, "<"+argument.Name+">") {
			return fmt.Errorf("%s\n  <%s>  %s", complaint, argument.Name, argument.Help)
		}
	}
	return fmt.Errorf("%s\n`%s --help` lists its flags", complaint, command.FullPath())
}
