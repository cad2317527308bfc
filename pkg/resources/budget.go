package resources

func checkBudget(c *check, budget *conditioned) Verdict {
	// A failed sync does not advance observedGeneration, so it comes first.
	if allowed := budget.Status.Conditions.get("DisruptionAllowed"); allowed.isFalse() && allowed.Reason == "SyncFailed" {
		v := waiting("%s", detailed("its controller cannot work it out", allowed.Message))
		c.needs.Siblings = true
		if !c.Siblings.Rolling && c.quietUntil(Latest(c.since("SyncFailed"), c.Siblings.ReadyAt).Add(c.Waits.Grace)) {
			v.State = Failed
		}
		return v.try("Check that the selector matches only pods whose controller can be scaled.")
	}
	if budget.Status.ObservedGeneration < c.Live.Generation {
		return unobserved()
	}
	return succeeded("")
}
