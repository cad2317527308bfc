package resources

import "reflect"

type definition struct {
	Spec struct {
		Names definedNames `json:"names"`
	} `json:"spec"`
	Status struct {
		AcceptedNames definedNames `json:"acceptedNames"`
		Conditions    conditions   `json:"conditions"`
	} `json:"status"`
}

type definedNames struct {
	Plural     string   `json:"plural"`
	Singular   string   `json:"singular"`
	Kind       string   `json:"kind"`
	ListKind   string   `json:"listKind"`
	ShortNames []string `json:"shortNames"`
}

func checkCRD(c *check, crd *definition) Verdict {
	accepted, established := crd.Status.Conditions.get("NamesAccepted"), crd.Status.Conditions.get("Established")
	switch {
	case accepted.isFalse():
		// The answer to a write still has the conditions of the names before it.
		if c.respecified() && c.Live.ResourceVersion == c.Applied.ResourceVersion && !c.quietUntil(c.TrackedAt.Add(c.Waits.StatusWait)) {
			return unobserved()
		}
		return failed("%s", detailed("its names were refused", accepted.Message)).try("Choose names that no other CRD of the group uses.")
	case !reflect.DeepEqual(crd.Spec.Names, crd.Status.AcceptedNames):
		return waiting("its names have not been accepted yet")
	case !established.isTrue():
		return waiting("%s", detailed("it is not established yet", established.Message))
	}
	return succeeded("")
}
