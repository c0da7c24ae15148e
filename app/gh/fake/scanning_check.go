package fake

import (
	"slices"
	"strconv"
)

// The App as which code scanning makes its checks.
const (
	scanningAppID   = 57789
	scanningAppSlug = "github-advanced-security"
)

// highSeverity is the least security-severity that fails code scanning's check by default.
const highSeverity = 7

// ScanningChecks lists the runs that code scanning made on a commit: one for each tool, under the tool's name.
func (r *Repo) ScanningChecks(sha string) []CheckRun {
	r.mu.Lock()
	defer r.mu.Unlock()
	return convert(r.runsOf(scanningAppID, sha), (*checkRun).snapshot)
}

// checkAlerts fails the check of a pull request's upload for a severe alert that the base branch lacks.
// GitHub also passes over an alert on lines that the pull request leaves alone; this does not.
func (r *Repo) checkAlerts(u *upload) {
	pull := r.findPull(analysisRef.FindStringSubmatch(u.Ref)[1])
	if pull == nil {
		return
	}
	for _, run := range u.runs {
		tool := run.Tool.Driver.Name
		check := find(r.runsOf(scanningAppID, u.CommitSHA), func(check *checkRun) bool { return check.Name == tool })
		if check == nil {
			check = r.addRun(scanningAppID, u.CommitSHA)
		}
		check.Name, check.Status, check.Conclusion, check.completedAt = tool, statusCompleted, "success", now()
		onBase := r.severeAlerts("refs/heads/"+pull.baseBranch, tool)
		if slices.ContainsFunc(r.severeAlerts(u.Ref, tool), func(a alert) bool { return !slices.Contains(onBase, a) }) {
			check.Conclusion = "failure"
		}
	}
}

type alert struct{ rule, fingerprint string }

// severeAlerts reads the newest analysis of each of a tool's categories.
func (r *Repo) severeAlerts(ref, tool string) (alerts []alert) {
	seen := map[string]bool{}
	for _, u := range slices.Backward(r.uploads) {
		for _, run := range u.runs {
			if u.Ref != ref || run.Tool.Driver.Name != tool || seen[run.category()] {
				continue
			}
			seen[run.category()] = true
			for _, result := range filter(run.Results, run.isSevere) {
				alerts = append(alerts, alert{result.RuleID, result.PartialFingerprints.PrimaryLocationLineHash})
			}
		}
	}
	return alerts
}

func (run sarifRun) isSevere(result sarifResult) bool {
	for _, rule := range run.Tool.Driver.Rules {
		if rule.ID == result.RuleID && rule.Properties.SecuritySeverity != nil {
			severity, _ := strconv.ParseFloat(*rule.Properties.SecuritySeverity, 64) // Processing has checked it.
			return severity >= highSeverity
		}
	}
	return result.Level == "error"
}
