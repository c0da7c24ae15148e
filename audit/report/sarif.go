package report

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/text"
	"github.com/mcp-referee/mcp-referee/audit/rules"
)

// GitHub's limits. It counts a rule's texts in characters, and publishes no limit for the last two.
const (
	maxSARIFResults = 25_000
	maxRuleText     = 1024
	maxSARIFMessage = 2000
	maxCategoryName = 200
)

// The types below are the part of SARIF 2.1.0 that code scanning reads.

type sarifLog struct {
	Schema  string     `json:"$schema"`
	Version string     `json:"version"`
	Runs    []sarifRun `json:"runs"`
}

type sarifRun struct {
	Tool struct {
		Driver struct {
			Name           string      `json:"name"`
			InformationURI string      `json:"informationUri"`
			Rules          []sarifRule `json:"rules"`
		} `json:"driver"`
	} `json:"tool"`
	AutomationDetails struct {
		ID string `json:"id"`
	} `json:"automationDetails"`
	Invocations []sarifInvocation `json:"invocations"`
	// Results is left out for a failed audit, since an empty list would close every open alert.
	Results []sarifResult `json:"results,omitzero"`
}

type sarifInvocation struct {
	ExecutionSuccessful bool                `json:"executionSuccessful"`
	Notifications       []sarifNotification `json:"toolExecutionNotifications,omitempty"`
}

type sarifNotification struct {
	Level   string    `json:"level"`
	Message sarifText `json:"message"`
}

type sarifText struct {
	Text string `json:"text"`
}

type sarifRule struct {
	ID                   string    `json:"id"`
	ShortDescription     sarifText `json:"shortDescription"`
	FullDescription      sarifText `json:"fullDescription"`
	Help                 sarifText `json:"help"`
	DefaultConfiguration struct {
		Level string `json:"level"`
	} `json:"defaultConfiguration"`
	Properties struct {
		Tags             []string `json:"tags"`
		SecuritySeverity string   `json:"security-severity,omitempty"`
	} `json:"properties"`
}

type sarifResult struct {
	RuleID              string          `json:"ruleId"`
	RuleIndex           int             `json:"ruleIndex"`
	Level               string          `json:"level"`
	Message             sarifText       `json:"message"`
	Locations           []sarifLocation `json:"locations,omitempty"`
	PartialFingerprints struct {
		// Code scanning reads no other key.
		PrimaryLocationLineHash string `json:"primaryLocationLineHash"`
	} `json:"partialFingerprints"`
}

type sarifLocation struct {
	PhysicalLocation struct {
		ArtifactLocation struct {
			URI string `json:"uri"`
		} `json:"artifactLocation"`
		Region sarifRegion `json:"region"`
	} `json:"physicalLocation"`
}

type sarifRegion struct {
	StartLine   int `json:"startLine"`
	StartColumn int `json:"startColumn"`
	EndLine     int `json:"endLine"`
	EndColumn   int `json:"endColumn"`
}

// SARIF renders the head's findings as SARIF 2.1.0, with a run and a category for each server.
func SARIF(report audit.Report) ([]byte, error) {
	log := sarifLog{Schema: "https://json.schemastore.org/sarif-2.1.0.json", Version: "2.1.0", Runs: []sarifRun{}}
	if report.Problem != nil {
		log.Runs = append(log.Runs, failedRun("", report.Problem.Message))
	}
	for _, server := range report.Servers {
		switch {
		case server.Failure != nil:
			log.Runs = append(log.Runs, failedRun(server.Name, server.Failure.Message))
		case server.Outcome == audit.OutcomeAudited:
			log.Runs = append(log.Runs, auditedRun(server))
		}
	}
	return encode(log)
}

func newRun(server string) sarifRun {
	var run sarifRun
	run.Tool.Driver.Name = "MCP Referee"
	run.Tool.Driver.InformationURI = "https://github.com/mcp-referee/mcp-referee"
	run.Tool.Driver.Rules = []sarifRule{}
	run.AutomationDetails.ID = "mcp-referee/" + categoryName(server) + "/" // The category ends at the last slash.
	return run
}

// categoryName keeps apart names that would read alike once they are made fit to show.
func categoryName(server string) string {
	if text.Shorten(text.Line(server), maxCategoryName) == server {
		return server
	}
	return text.Shorten(text.Line(server), maxCategoryName/2) + "-" + text.Digest(server)
}

func failedRun(server, message string) sarifRun {
	run := newRun(server)
	run.Invocations = []sarifInvocation{{Notifications: []sarifNotification{{"error", sarifMessage(message)}}}}
	return run
}

func auditedRun(server audit.Server) sarifRun {
	run := newRun(server.Name)
	run.Invocations, run.Results = []sarifInvocation{{ExecutionSuccessful: true}}, []sarifResult{}
	ruleIndex, occurrences := map[string]int{}, map[string]int{}
	for _, finding := range server.Findings {
		if finding.Status == audit.StatusFixed || len(run.Results) == maxSARIFResults {
			continue
		}
		if _, listed := ruleIndex[finding.Rule]; !listed {
			ruleIndex[finding.Rule] = len(run.Tool.Driver.Rules)
			run.Tool.Driver.Rules = append(run.Tool.Driver.Rules, describeRule(ruleOf(finding)))
		}
		result := sarifResult{
			RuleID: finding.Rule, RuleIndex: ruleIndex[finding.Rule], Level: sarifLevel(finding.Severity), Message: sarifMessage(finding.Message),
		}
		fingerprint := finding.Fingerprint(server.Name)
		occurrences[fingerprint]++
		result.PartialFingerprints.PrimaryLocationLineHash = fmt.Sprintf("%s:%d", fingerprint, occurrences[fingerprint])
		if at := finding.Location; at != nil {
			var location sarifLocation
			location.PhysicalLocation.ArtifactLocation.URI = escapePath(at.File)
			line, column := max(at.Line, 1), max(at.Column, 1)
			location.PhysicalLocation.Region = sarifRegion{line, column, line, max(at.EndColumn, column)}
			result.Locations = []sarifLocation{location}
		}
		run.Results = append(run.Results, result)
	}
	return run
}

var bracket = regexp.MustCompile(`(\\*)([][])`)

// sarifMessage escapes brackets, which SARIF reads as links even in plain text, and the
// backslashes that would undo that.
func sarifMessage(message string) sarifText {
	if message = shortenSentence(message, maxSARIFMessage); strings.ContainsAny(message, "[]") {
		message = bracket.ReplaceAllString(message, `$1$1\$2`)
	}
	return sarifText{message}
}

// shortenSentence leaves no quotation open, since code scanning renders a message as Markdown.
func shortenSentence(sentence string, limit int) string {
	short := text.Shorten(sentence, limit)
	if short != sentence && strings.Count(short, "`")%2 == 1 {
		short += "`"
	}
	return short
}

// ruleOf also describes a rule that this version does not have, as a stored report may name.
func ruleOf(finding audit.Finding) rules.Rule {
	rule, err := rules.Find(finding.Rule)
	if err != nil {
		return rules.Rule{ID: finding.Rule, Summary: finding.Rule, Reason: finding.Rule, Category: finding.Category, Severity: finding.Severity}
	}
	return rule
}

func describeRule(rule rules.Rule) sarifRule {
	described := sarifRule{
		ID: rule.ID, ShortDescription: sarifText{text.Shorten(rule.Summary, maxRuleText)}, FullDescription: sarifText{text.Shorten(rule.Reason, maxRuleText)},
		Help: sarifText{rule.Summary + " " + rule.Reason + " For an example, run: mcp-referee rules " + rule.ID},
	}
	described.DefaultConfiguration.Level = sarifLevel(rule.Severity)
	described.Properties.Tags = []string{string(rule.Category)}
	if rule.Category == audit.CategorySecurity {
		described.Properties.SecuritySeverity = securitySeverities[rule.Severity]
	}
	return described
}

// securitySeverities read as high, medium and low. Code scanning's own check fails on high, whatever the level.
var securitySeverities = map[audit.Severity]string{audit.Error: "8.0", audit.Warning: "5.0", audit.Info: "2.0"}

func sarifLevel(severity audit.Severity) string {
	if severity == audit.Info {
		return "note"
	}
	return string(severity)
}
