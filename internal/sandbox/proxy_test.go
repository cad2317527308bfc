package sandbox_test

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/rollwatch/rollwatch/internal/sandbox/proxy"
)

func proxiedConfigMaps(t *testing.T, contentType string) (*proxy.Proxy, typedcorev1.ConfigMapInterface) {
	t.Helper()
	p, err := proxy.Start(cluster.Admin.Server, cluster.Admin.CA)
	must(t, err)
	t.Cleanup(p.Close)
	access := cluster.Admin
	access.Server, access.CA = p.URL, p.CA
	config := access.RESTConfig()
	config.ContentType = contentType
	return p, kubernetes.NewForConfigOrDie(config).CoreV1().ConfigMaps(newNamespace(t))
}

func TestProxyFaults(t *testing.T) {
	t.Parallel()
	for _, contentType := range []string{"application/json", "application/vnd.kubernetes.protobuf"} {
		t.Run(contentType, func(t *testing.T) {
			t.Parallel()
			p, configMaps := proxiedConfigMaps(t, contentType)
			ctx := t.Context()

			p.Intercept(proxy.First(1, proxy.Request.IsWrite, proxy.CommitThen(proxy.Drop)))
			if _, err := configMaps.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "a"}}, metav1.CreateOptions{}); err == nil {
				t.Error("the create's response arrived")
			}
			must(t, configMaps.Delete(ctx, "a", metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}}))
			if writes := p.Writes(); len(writes) != 1 || writes[0].Resource() != "configmaps" {
				t.Errorf("writes:\n%s", writes)
			}

			p.Intercept(proxy.First(1, proxy.Request.IsWatch, proxy.ExpireWatch))
			expired, err := configMaps.Watch(ctx, metav1.ListOptions{})
			must(t, err)
			if event := <-expired.ResultChan(); event.Type != watch.Error || !apierrors.IsResourceExpired(apierrors.FromObject(event.Object)) {
				t.Errorf("got %v, want an expiry", event)
			}

			p.Forget()
			p.Intercept(proxy.First(1, proxy.Any, proxy.Throttle(0)))
			live, err := configMaps.Watch(ctx, metav1.ListOptions{ResourceVersion: "0"})
			must(t, err)
			if event := <-live.ResultChan(); event.Type != watch.Added {
				t.Errorf("got %v, want an object", event)
			}
			if requests := p.Requests(); len(requests) != 2 || requests[0].Status != 429 || requests[1].Status != 200 {
				t.Errorf("requests:\n%s", requests)
			}

			p.GoDark()
			eventually(t, "the watch to end", func() bool {
				_, open := <-live.ResultChan()
				return !open
			})
			if err := configMaps.Delete(ctx, "a", metav1.DeleteOptions{}); err == nil {
				t.Error("a request passed in the dark")
			}
			p.ComeBack()
			must(t, configMaps.Delete(ctx, "a", metav1.DeleteOptions{}))
		})
	}
}

func TestDelayAddsARoundTrip(t *testing.T) {
	t.Parallel()
	const roundTrip = 40 * time.Millisecond
	delay, err := proxy.StartDelay(strings.TrimPrefix(cluster.Admin.Server, "https://"), roundTrip)
	must(t, err)
	defer delay.Close()
	access := cluster.Admin
	access.Server = "https://" + delay.Addr()

	start := time.Now()
	_, err = kubernetes.NewForConfigOrDie(access.RESTConfig()).Discovery().ServerVersion()
	must(t, err)
	// Only a lower bound, which no load can break: one trip for TLS and one for the request.
	if elapsed := time.Since(start); elapsed < 2*roundTrip {
		t.Errorf("took %s", elapsed)
	}
}

func TestProxyWithholdsTraffic(t *testing.T) {
	t.Parallel()
	p, configMaps := proxiedConfigMaps(t, "application/json")
	create := func(name string) error {
		_, err := configMaps.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
		return err
	}
	p.Intercept(proxy.Every(proxy.Request.IsWatch, proxy.SilenceAfter(0)))
	silent, err := configMaps.Watch(t.Context(), metav1.ListOptions{ResourceVersion: "0"})
	must(t, err)

	must(t, create("first"))
	p.Intercept(proxy.Every(proxy.Request.IsWrite, proxy.Hang))
	second := make(chan error)
	go func() { second <- create("second") }()
	eventually(t, "the second write", func() bool { return len(p.Writes()) == 2 })
	p.CutConnections()
	if <-second == nil {
		t.Error("the blocked write succeeded")
	}
	for event := range silent.ResultChan() {
		if event.Type != watch.Error {
			t.Errorf("the silent watch passed %v", event)
		}
	}
	eventually(t, "the blocked write to be confirmed unsent", func() bool {
		_, err := configMaps.Get(t.Context(), "second", metav1.GetOptions{})
		return apierrors.IsNotFound(err)
	})
}
