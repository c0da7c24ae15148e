package fake

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// GitHub's own limits on a SARIF file, which the SARIF schema does not have.
const (
	maxSARIFRuns          = 20
	maxResultsPerRun      = 25000
	maxRulesPerRun        = 25000
	maxLocationsPerResult = 1000
	maxTagsPerRule        = 20
	maxRuleNameBytes      = 255
	maxRuleTextBytes      = 1024
)

var sarifLevels = []string{"", "none", "note", "warning", "error"}

// The types below have the parts of SARIF that the App sends.

type sarifLog struct {
	Schema  string     `json:"$schema"`
	Version string     `json:"version"`
	Runs    []sarifRun `json:"runs"`
}

type sarifRun struct {
	Tool struct {
		Driver struct {
			Name  string      `json:"name"`
			Rules []sarifRule `json:"rules"`
		} `json:"driver"`
	} `json:"tool"`
	AutomationDetails struct {
		ID string `json:"id"`
	} `json:"automationDetails"`
	Invocations []struct {
		ExecutionSuccessful bool `json:"executionSuccessful"`
	} `json:"invocations"`
	Results []sarifResult `json:"results"`
}

type sarifRule struct {
	ID                   string    `json:"id"`
	Name                 string    `json:"name"`
	ShortDescription     sarifText `json:"shortDescription"`
	FullDescription      sarifText `json:"fullDescription"`
	Help                 sarifText `json:"help"`
	DefaultConfiguration struct {
		Level string `json:"level"`
	} `json:"defaultConfiguration"`
	Properties struct {
		Tags             []string `json:"tags"`
		SecuritySeverity *string  `json:"security-severity"`
	} `json:"properties"`
}

type sarifResult struct {
	RuleID              string          `json:"ruleId"`
	Level               string          `json:"level"`
	Message             sarifText       `json:"message"`
	Locations           []sarifLocation `json:"locations"`
	PartialFingerprints struct {
		PrimaryLocationLineHash string `json:"primaryLocationLineHash"`
	} `json:"partialFingerprints"`
}

type sarifLocation struct {
	PhysicalLocation struct {
		ArtifactLocation struct {
			URI string `json:"uri"`
		} `json:"artifactLocation"`
		Region struct {
			StartLine   int  `json:"startLine"`
			StartColumn int  `json:"startColumn"`
			EndLine     *int `json:"endLine"`
			EndColumn   int  `json:"endColumn"`
		} `json:"region"`
	} `json:"physicalLocation"`
}

type sarifText struct {
	Text string `json:"text"`
}

// sarifProblems collects each distinct reason to fail an upload.
type sarifProblems []string

func (p *sarifProblems) require(holds bool, problem string) {
	if !holds && !slices.Contains(*p, problem) {
		*p = append(*p, problem)
	}
}

func (p *sarifProblems) present(field, value string) { p.require(value != "", field+" is required") }

func (p *sarifProblems) atMost(what string, count, limit int) {
	if count > limit {
		p.require(false, fmt.Sprintf("rejecting SARIF, as there are more %s than allowed (%d)", what, limit))
	}
}

// processSARIF applies the rules that GitHub applies after it has answered 202.
func processSARIF(sarif []byte) (runs []sarifRun, problems []string) {
	var log sarifLog
	if err := json.Unmarshal(sarif, &log); err != nil {
		return nil, []string{"could not read the SARIF: " + err.Error()}
	}
	var p sarifProblems
	p.present("$schema", log.Schema)
	p.require(log.Version == "2.1.0", "version must be 2.1.0")
	p.require(len(log.Runs) > 0, "runs must not be empty")
	p.atMost("runs", len(log.Runs), maxSARIFRuns)

	type identity struct{ tool, category string }
	seen := map[identity]bool{}
	for _, run := range log.Runs {
		id := identity{run.Tool.Driver.Name, run.category()}
		p.require(!seen[id], "A delivery cannot contain multiple runs with the same category")
		seen[id] = true
		p.checkRun(run)
	}
	return log.Runs, p
}

// category is empty for an id without a slash.
func (run sarifRun) category() string {
	id := run.AutomationDetails.ID
	return id[:max(0, strings.LastIndex(id, "/"))]
}

func (p *sarifProblems) checkRun(run sarifRun) {
	p.present("tool.driver.name", run.Tool.Driver.Name)
	p.require(run.Tool.Driver.Rules != nil, "tool.driver.rules must be an array")
	p.require(run.Results != nil, "results must be an array")
	p.atMost("results per run", len(run.Results), maxResultsPerRun)

	p.atMost("rules per run", len(run.Tool.Driver.Rules), maxRulesPerRun)
	for _, rule := range run.Tool.Driver.Rules {
		p.checkRule(rule)
	}
	p.require(len(run.Invocations) == 0 || run.Invocations[0].ExecutionSuccessful, "unsuccessful execution")
	for _, result := range run.Results {
		p.checkResult(result)
	}
}

func (p *sarifProblems) checkRule(rule sarifRule) {
	p.present("rule id", rule.ID)
	p.present("rule shortDescription.text", rule.ShortDescription.Text)
	p.present("rule fullDescription.text", rule.FullDescription.Text)
	p.present("rule help.text", rule.Help.Text)
	p.atMost("bytes in a rule's name", len(rule.Name), maxRuleNameBytes)
	p.atMost("bytes in a rule's description", max(len(rule.ShortDescription.Text), len(rule.FullDescription.Text)), maxRuleTextBytes)
	p.atMost("tags per rule", len(rule.Properties.Tags), maxTagsPerRule)
	p.require(slices.Contains(sarifLevels, rule.DefaultConfiguration.Level), "rule level must be none, note, warning or error")
	if severity := rule.Properties.SecuritySeverity; severity != nil {
		_, err := strconv.ParseFloat(*severity, 64)
		p.require(err == nil, "invalid security severity value, is not a number")
	}
}

func (p *sarifProblems) checkResult(result sarifResult) {
	p.present("result message.text", result.Message.Text)
	p.present("result partialFingerprints.primaryLocationLineHash", result.PartialFingerprints.PrimaryLocationLineHash)
	p.require(slices.Contains(sarifLevels, result.Level), "result level must be none, note, warning or error")
	p.require(len(result.Locations) > 0, "locationFromSarifResult: expected at least one location")
	p.atMost("locations per result", len(result.Locations), maxLocationsPerResult)
	if len(result.Locations) > 0 {
		p.checkLocation(result.Locations[0]) // GitHub reads no other
	}
}

func (p *sarifProblems) checkLocation(location sarifLocation) {
	uri, region := location.PhysicalLocation.ArtifactLocation.URI, location.PhysicalLocation.Region
	p.require(uri != "", "locationFromSarifResult: expected artifact location")
	parsed, err := url.Parse(uri)
	p.require(err == nil && !strings.Contains(uri, " "), "artifact location is not a percent-encoded URI")
	p.require(err != nil || !parsed.IsAbs() || parsed.Scheme == "file", "SARIF URI scheme did not match the checkout URI scheme")

	endLine := *cmp.Or(region.EndLine, &region.StartLine) // GitHub's own minimal example leaves it out
	p.require(min(region.StartLine, region.StartColumn, region.EndColumn) >= 1, "region needs startLine, startColumn and endColumn, each from 1")
	p.require(endLine > region.StartLine || endLine == region.StartLine && region.EndColumn >= region.StartColumn, "region ends before it starts")
}
