package e2e

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"sync/atomic"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Webhook is a loopback admission webhook that sees only the test's namespace.
type Webhook struct {
	// Configuration registers it. Deploy it, or call Register.
	Configuration Object

	env    *Env
	down   atomic.Bool
	probed atomic.Bool
}

// webhookProbe names the dry-run objects with which Register learns that a webhook is in force.
const webhookProbe = "webhook-probe"

// ValidatingWebhook starts a webhook for creates and updates of a resource such
// as "configmaps". An error from review denies the request with that message.
func (e *Env) ValidatingWebhook(resource string, review func(*admissionv1.AdmissionRequest) error) *Webhook {
	return e.startWebhook("ValidatingWebhookConfiguration", resource, func(request *admissionv1.AdmissionRequest) admissionv1.AdmissionResponse {
		if err := review(request); err != nil {
			return admissionv1.AdmissionResponse{Result: &metav1.Status{Message: err.Error()}}
		}
		return admissionv1.AdmissionResponse{Allowed: true}
	})
}

// MutatingWebhook is ValidatingWebhook for a function that returns a JSON patch, or "" for none.
func (e *Env) MutatingWebhook(resource string, mutate func(*admissionv1.AdmissionRequest) string) *Webhook {
	return e.startWebhook("MutatingWebhookConfiguration", resource, func(request *admissionv1.AdmissionRequest) admissionv1.AdmissionResponse {
		response := admissionv1.AdmissionResponse{Allowed: true}
		if patch := mutate(request); patch != "" {
			response.Patch, response.PatchType = []byte(patch), new(admissionv1.PatchTypeJSONPatch)
		}
		return response
	})
}

func (e *Env) startWebhook(kind, resource string, answer func(*admissionv1.AdmissionRequest) admissionv1.AdmissionResponse) *Webhook {
	hook := &Webhook{env: e}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		response := admissionv1.AdmissionResponse{Allowed: true}
		switch {
		case review.Request.Name == webhookProbe:
			hook.probed.Store(true)
		case hook.down.Load():
			panic(http.ErrAbortHandler)
		case review.Request.Resource.Resource == resource || resource == "*":
			response = answer(review.Request)
		}
		response.UID = review.Request.UID
		_ = json.NewEncoder(w).Encode(admissionv1.AdmissionReview{TypeMeta: review.TypeMeta, Response: &response})
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})

	name := e.Unique(fmt.Sprintf("hook%d", uniqueSerial.Add(1)))
	hook.Configuration = Named("admissionregistration.k8s.io/v1", kind, name).With(`
		webhooks:
		- name: %s.example.test
		  admissionReviewVersions: [v1]
		  sideEffects: None
		  clientConfig: {url: %q, caBundle: %q}
		  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %q}}
		  rules:
		  - {operations: [CREATE, UPDATE], apiGroups: ["*"], apiVersions: ["*"], resources: [%q], scope: Namespaced}
		  - {operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [limitranges], scope: Namespaced}
	`, name, server.URL, base64.StdEncoding.EncodeToString(ca), e.Namespace, resource)
	e.T.Cleanup(func() {
		registry := e.Client.AdmissionregistrationV1()
		_ = registry.ValidatingWebhookConfigurations().Delete(context.Background(), name, metav1.DeleteOptions{})
		_ = registry.MutatingWebhookConfigurations().Delete(context.Background(), name, metav1.DeleteOptions{})
		server.CloseClientConnections()
		server.Close()
	})
	return hook
}

// Register applies the configuration and waits until the API server calls the webhook.
func (w *Webhook) Register() *Webhook {
	e := w.env
	e.T.Helper()
	e.Apply(w.Configuration)
	probe := &corev1.LimitRange{ObjectMeta: metav1.ObjectMeta{Name: webhookProbe}}
	e.Eventually("the webhook to be called", func() bool {
		_, err := e.Client.CoreV1().LimitRanges(e.Namespace).Create(e.Ctx, probe, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		e.Must(err)
		return w.probed.Load()
	})
	return w
}

// SetDown makes the webhook drop its connections, or answer again.
func (w *Webhook) SetDown(down bool) { w.down.Store(down) }
