package plan

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"hash"
	"slices"
	"strings"

	"github.com/rollwatch/rollwatch/internal/tree"
	"github.com/rollwatch/rollwatch/pkg/kube"
	"github.com/rollwatch/rollwatch/pkg/manifest"
	"github.com/rollwatch/rollwatch/pkg/release"
)

// markRelease labels an object as the release's. Without a release it repeats
// the live labels, which an apply would otherwise remove.
func (b *builder) markRelease(step *Step) {
	owner := b.Release
	if !owner.Named() && step.Live != nil {
		owner = release.Of(step.Live)
	}
	if !owner.Named() {
		return
	}
	for key, value := range owner.Labels() {
		step.setBody(tree.With(step.Body(), value, "metadata", "labels", key))
	}
}

// markPredecessors keeps a release's object the release's when a deploy without
// a release, which does not write the record, recreates it under a new UID.
func (b *builder) markPredecessors(step *Step) {
	if b.Release.Named() || step.Live == nil || !release.Of(step.Live).Named() {
		return
	}
	const remembered = 100
	uids := slices.Compact(append(predecessors(step.Live), string(step.Live.UID)))
	listed := strings.Join(uids[max(len(uids)-remembered, 0):], " ")
	step.setBody(tree.With(step.Body(), listed, "metadata", "annotations", manifest.ReplacesAnnotation))
}

func predecessors(live *kube.Object) []string {
	return strings.Fields(live.Annotations[manifest.ReplacesAnnotation])
}

// markApplied stamps the body with its own digest; see unchanged. Replicas and
// Secret values are compared directly, so they stay out of it.
func markApplied(step *Step) {
	hashed := tree.Without(step.Body(), "spec", "replicas")
	if step.Resource == kube.Secrets {
		hashed = tree.Without(hashed, "data")
	}
	step.setBody(tree.With(step.Body(), digest(sha256.New(), hashed), "metadata", "annotations", manifest.AppliedAnnotation))
}

// markConfigDigest makes a pod template change whenever its configuration does.
func (b *builder) markConfigDigest(step *Step) {
	if !step.Settings.RestartOnConfigChange {
		return
	}
	var digests []string
	for _, id := range step.uses() {
		switch config := b.byID[id]; {
		case config == nil:
		case config.Resource == kube.ConfigMaps:
			digests = append(digests, digest(sha256.New(), []any{id, tree.At(config.Body(), "data"), tree.At(config.Body(), "binaryData")}))
		case config.Resource == kube.Secrets:
			digests = append(digests, digest(hmac.New(sha256.New, digestKey(config)), []any{id, tree.At(config.Body(), "data")}))
		}
	}
	slices.Sort(digests)
	sum := digest(sha256.New(), strings.Join(slices.Compact(digests), ""))
	mark := []string{"spec", "template", "metadata", "annotations", manifest.ConfigDigestAnnotation}
	if len(digests) == 0 && step.Live != nil {
		// Deployed without its configuration, which therefore has not changed.
		sum = tree.TextAt(step.Live.Fields(), mark...)
	}
	if sum != "" {
		step.setBody(tree.With(step.Body(), sum, mark...))
	}
}

// keepDigestKey repeats a Secret's key. Were it lost in a deploy without the
// workloads, the next deploy with them would restart them for nothing.
func keepDigestKey(step *Step) {
	if step.Resource == kube.Secrets && step.Live != nil && step.Live.Annotations[manifest.DigestKeyAnnotation] != "" {
		digestKey(step)
	}
}

// digestKey returns a random key that is kept on the Secret itself, so that only
// those who can read the Secret can test a guess against its digest.
func digestKey(secret *Step) []byte {
	key := tree.TextAt(secret.Body(), "metadata", "annotations", manifest.DigestKeyAnnotation)
	if key == "" && secret.Live != nil {
		key = secret.Live.Annotations[manifest.DigestKeyAnnotation]
	}
	if key == "" {
		key = rand.Text()
	}
	secret.setBody(tree.With(secret.Body(), key, "metadata", "annotations", manifest.DigestKeyAnnotation))
	return []byte(key)
}

func digest(h hash.Hash, value any) string {
	_ = json.NewEncoder(h).Encode(value) // manifests hold only JSON values
	return hex.EncodeToString(h.Sum(nil)[:16])
}
