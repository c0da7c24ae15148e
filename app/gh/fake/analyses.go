package fake

import "net/http"

type analysisJSON struct {
	ID           int      `json:"id"`
	Ref          string   `json:"ref"`
	CommitSHA    string   `json:"commit_sha"`
	AnalysisKey  string   `json:"analysis_key"`
	Category     string   `json:"category"`
	ResultsCount int      `json:"results_count"`
	Tool         toolJSON `json:"tool"`
}

type toolJSON struct {
	Name string `json:"name"`
}

// listAnalyses gives an analysis for each run of the uploads that were processed, newest first.
func listAnalyses(c *call) (reply, error) {
	ref := c.query("ref")
	var analyses []analysisJSON
	for _, u := range c.repo.scanning.uploads {
		for _, run := range u.runs {
			analyses = append(analyses, analysisJSON{
				len(analyses) + 1, u.Ref, u.CommitSHA, "(default)", run.category(), len(run.Results), toolJSON{run.Tool.Driver.Name},
			})
		}
	}
	if len(analyses) == 0 {
		return reply{}, InjectedError(http.StatusNotFound, "no analysis found")
	}
	analyses = filter(analyses, func(a analysisJSON) bool { return ref == "" || a.Ref == ref })
	return listReply(c, newestFirst(analyses), func(a analysisJSON) analysisJSON { return a })
}
