package resources

// checkAutoscaler does not wait: metrics take minutes to come, and the rollout does not depend on them.
func checkAutoscaler(c *check, autoscaler *conditioned) Verdict {
	for _, kind := range []string{"AbleToScale", "ScalingActive"} {
		if condition := autoscaler.Status.Conditions.get(kind); condition.isFalse() && condition.Reason != "ScalingDisabled" {
			c.warn("%s", condition)
		}
	}
	return succeeded("")
}
