package resources

func checkAPIService(_ *check, service *conditioned) Verdict {
	available := service.Status.Conditions.get("Available")
	if available.isTrue() {
		return succeeded("")
	}
	return waiting("%s", detailed("it is not available", available.Message)).try("Check the Service that it points to, and the pods behind it.")
}
