package cause

func explainNode(run) explanation { return explanation{} }
