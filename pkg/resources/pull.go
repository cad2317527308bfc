package resources

import (
	"fmt"
	"regexp"
	"strings"
)

// Registries word their answers freely. Passing faults are tested first, since
// a token server's timeout also reads "failed to authorize".
var (
	pullPassing = regexp.MustCompile(`\b(429|5\d\d) [a-z]|toomanyrequests|too many requests|qps exceeded|timeout|deadline exceeded|connection re|failed to do request|\beof\b`)
	pullDenied  = regexp.MustCompile(`\b40[13] [a-z]|denied|unauthorized|forbidden|failed to authorize|authorization failed|authentication required|invalid username|no basic auth`)
	pullAbsent  = regexp.MustCompile(`not found|code = notfound|manifest unknown|name unknown`)
	pullForeign = regexp.MustCompile(`no match for platform|no image found in`)
	// pullPreamble is what the kubelet and containerd put before the registry's answer.
	pullPreamble = regexp.MustCompile(`^((Back-off pulling|Failed to pull|failed to pull and unpack|failed to resolve) (image|reference)( "[^"]*")?(: |$)|ErrImagePull: |rpc error: code = \w+ desc = )+`)
)

func (c *check) diagnosePull(pod Pod, container container) cause {
	image, history := container.spec.Image, pod.pasts[container.Name]
	detail := pullPreamble.ReplaceAllString(container.State.Waiting.Message, "")
	if detail == "" { // before Kubernetes 1.32 a back-off gives no cause
		detail = pullPreamble.ReplaceAllString(history.pullError, "")
	}
	if detail == "" {
		event, _ := c.lastEvent(pod.UID, func(e Event) bool { return strings.HasPrefix(e.Message, fmt.Sprintf("Failed to pull image %q", image)) })
		detail = pullPreamble.ReplaceAllString(event.Message, "")
	}
	found := cause{
		severity: delayed, what: fmt.Sprintf("%s cannot pull image %q", container, image), detail: detail,
		hint: "Check that the nodes can reach the registry.", reported: history.pulled, repeated: history.pullsTried > 1,
	}
	// The image's name may itself hold words such as "timeout" or "denied".
	answer := detail
	for _, word := range strings.Fields(detail) {
		if strings.Contains(word, "/") && word != "i/o" && !strings.Contains(word, "password") || strings.Contains(word, image) {
			answer = strings.Replace(answer, word, "", 1)
		}
	}
	switch answer = strings.ToLower(answer); {
	case pullPassing.MatchString(answer):
	case pullForeign.MatchString(answer):
		found.severity = hopeless
		found.hint = "Build the image for the nodes' platform."
	case pullDenied.MatchString(answer):
		found.severity, found.what = mayHeal, fmt.Sprintf("%s was denied image %q", container, image)
		found.hint = "Check the repository's name and the pod's imagePullSecrets."
	case pullAbsent.MatchString(answer):
		found.severity, found.detail = hopeless, "it was not found"
		found.hint = "Check the tag, and that the image was pushed."
	}
	return found
}
