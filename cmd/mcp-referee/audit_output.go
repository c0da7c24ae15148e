package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/report"
	"github.com/mcp-referee/mcp-referee/audit/scan"
)

// deliver writes all that was asked for. One part that fails does not cost the others.
func (c *auditCommand) deliver(result *scan.Result, streams console) error {
	var fixErr error
	if c.Fix {
		fixErr = c.fix(result, streams)
	}
	return errors.Join(c.writeReport(result.Report, streams), c.writeOtherFormats(result.Report, streams), c.saveCatalogs(result, streams), fixErr)
}

func (c *auditCommand) render(r audit.Report, format string, screen terminal) ([]byte, error) {
	switch format {
	case "json":
		return report.JSON(r)
	case "sarif":
		return report.SARIF{Dir: c.sourcesInRepository()}.Render(r)
	case "markdown":
		return []byte(report.Markdown{Patches: c.Fix}.Render(r)), nil
	}
	return []byte(report.Text{Patches: c.Fix, Color: screen.color, Width: screen.width}.Render(r)), nil
}

func (c *auditCommand) writeReport(r audit.Report, streams console) error {
	var screen terminal
	if c.Output == "" || c.Output == "-" {
		screen = terminalOf(streams.out)
	}
	rendered, err := c.render(r, c.Format, screen)
	if err != nil {
		return err
	}
	if c.Output != "" || c.Format == "json" || c.Format == "sarif" {
		streams.note("%s", report.Headline(r))
	}
	var fileErr error
	if c.Output != "" && c.Output != "-" {
		if fileErr = os.WriteFile(c.Output, rendered, 0o644); fileErr == nil {
			return nil
		}
		fileErr = fmt.Errorf("the report went to stdout, since --output failed: %w", fileErr)
	}
	_, err = streams.out.Write(rendered)
	return errors.Join(fileErr, err)
}

func (c *auditCommand) writesSARIF() bool {
	return c.Format == "sarif" || slices.ContainsFunc(c.Also, func(also string) bool { return strings.HasPrefix(also, "sarif=") })
}

func (c *auditCommand) writeOtherFormats(r audit.Report, streams console) error {
	var failures []error
	for _, also := range c.Also {
		format, file, _ := strings.Cut(also, "=")
		rendered, err := c.render(r, format, terminal{})
		if err == nil && file == "-" {
			_, err = streams.out.Write(rendered)
		} else if err == nil {
			err = os.WriteFile(file, rendered, 0o644)
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("--also %s: %w", format, err))
		}
	}
	return errors.Join(failures...)
}

var notInFileName = regexp.MustCompile(`[^\w.-]+`)

// saveCatalogs puts the server's name into the file's when there are several.
func (c *auditCommand) saveCatalogs(result *scan.Result, streams console) error {
	if c.SaveCatalog == "" {
		return nil
	}
	for i, server := range result.Report.Servers {
		if server.Outcome != audit.OutcomeAudited {
			streams.note("No catalog is saved for a server that was not audited.")
			continue
		}
		path := c.SaveCatalog
		if extension := filepath.Ext(path); len(result.Report.Servers) > 1 {
			path = strings.TrimSuffix(path, extension) + "." + notInFileName.ReplaceAllString(server.Name, "_") + extension
		}
		file, err := result.Catalogs[i].Encode()
		if err == nil {
			err = os.WriteFile(path, file, 0o644)
		}
		if err != nil {
			return fmt.Errorf("saving the catalog: %w", err)
		}
		streams.note("saved the catalog to %s", path)
	}
	return nil
}
