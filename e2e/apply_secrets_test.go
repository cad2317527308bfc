package e2e

import (
	"encoding/base64"
	"fmt"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
)

// secretSpellings returns values as they stand in stringData and in data.
func secretSpellings(values ...string) []string {
	for _, value := range values {
		values = append(values, base64.StdEncoding.EncodeToString([]byte(value)))
	}
	return values
}

func TestA08NumberInStringData(t *testing.T) {
	e := NewEnv(t)
	e.Deploy(Secret("keys", "user", "other-value").With("stringData: {pin: 90210417}")).
		Exits(1).Says("app.yaml:", `"pin"`, "a number").NeverSays("90210417", "other-value")
	e.WantAbsent(Secret("keys"))
}

func TestApplyErrorsNameASecretsKeyButNoValue(t *testing.T) {
	e := NewEnv(t)
	frozen := Secret("frozen", "token", "old-frozen").With("immutable: true")
	e.Kubectl("apply", "-f", e.Write("old.yaml", frozen, Secret("reviewed", "token", "older-reviewed")))
	e.Patch(Secret("reviewed"), "stringData: {token: old-reviewed}")
	e.ValidatingWebhook("secrets", func(request *admissionv1.AdmissionRequest) error {
		if request.Name != "reviewed" {
			return nil
		}
		return fmt.Errorf("x.fragment: expected more; %s became %s", request.OldObject.Raw, request.Object.Raw)
	}).Register()

	e.Write("app.yaml",
		frozen.With("stringData: {token: new-frozen}"),
		Secret("reviewed", "token", "new-reviewed"),
		Secret("registry", ".dockerconfigjson", "not-json-at-all").With("type: kubernetes.io/dockerconfigjson"),
		Secret("tls", "tls.crt", "certificate-text").With("type: kubernetes.io/tls"),
		Secret("key", "bad key", "under-a-bad-key"),
		Secret("typo").With("stringdata: {token: misplaced-value}"),
		Secret("shape").With("immutable: {token: nested-value}"),
	)
	hidden := secretSpellings("old-frozen", "new-frozen", "older-reviewed", "old-reviewed", "new-reviewed", "fragment",
		"not-json-at-all", "certificate-text", "under-a-bad-key", "misplaced-value", "nested-value")
	for _, command := range []string{"deploy", "plan"} {
		e.Run(command, "-v", "-o", "jsonl", "-f", "app.yaml").Exits(1).NeverSays(hidden...).Says(
			"data.token (values hidden)", "denied the request", "data[.dockerconfigjson]: not a JSON object", "data[tls.key]: required",
			"data[bad key]: a valid config key", ".stringdata: field not declared", ".immutable: expected boolean")
	}
}

func TestPlanMasksSecrets(t *testing.T) {
	e := NewEnv(t)
	old := Secret("keys", "same", "same-value", "changed", "old-value", "dropped", "dropped-value", "pin", "731")
	e.Kubectl("apply", "-f", e.Write("old.yaml", old))
	e.Write("app.yaml", Secret("keys", "same", "same-value", "changed", "new-value", "pin", "942"), Secret("fresh", "key", "fresh-value"))
	hidden := append(secretSpellings("same-value", "old-value", "dropped-value", "new-value", "fresh-value"), "NzMx", "OTQy", "last-applied")
	e.Run("plan", "-f", "app.yaml").Exits(0).NeverSays(hidden...).
		Says("-  changed: (hidden, old value)", "+  changed: (hidden, new value)", "-  dropped: (hidden)", "+  pin: (hidden, new value)")
	e.Run("plan", "-o", "json", "-f", "app.yaml").Exits(0).NeverSays(hidden...)
}
