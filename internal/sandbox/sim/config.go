package sim

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

type configKind string

const (
	secretKind    configKind = "Secret"
	configMapKind configKind = "ConfigMap"
)

// read returns the data of a Secret or ConfigMap, or the error that a kubelet would report.
func (p *pod) read(kind configKind, name string, optional *bool) (map[string]string, error) {
	data, err := p.fetch(kind, name)
	lowerKind := strings.ToLower(string(kind))
	switch {
	case apierrors.IsNotFound(err) && isTrue(optional):
		return nil, nil
	case apierrors.IsNotFound(err):
		return nil, fmt.Errorf("%s %q not found", lowerKind, name)
	case err != nil:
		return nil, fmt.Errorf("failed to sync %s cache: timed out waiting for the condition", lowerKind)
	}
	return data, nil
}

func (p *pod) fetch(kind configKind, name string) (map[string]string, error) {
	core, data := p.sim.client.CoreV1(), map[string]string{}
	var binary map[string][]byte
	if kind == secretKind {
		secret, err := core.Secrets(p.object.Namespace).Get(p.ctx, name, metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		binary = secret.Data
	} else {
		configMap, err := core.ConfigMaps(p.object.Namespace).Get(p.ctx, name, metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		if binary = configMap.BinaryData; configMap.Data != nil {
			data = configMap.Data
		}
	}
	for key, value := range binary {
		data[key] = string(value)
	}
	return data, nil
}

func (p *pod) environment(spec corev1.Container) (map[string]string, error) {
	env := map[string]string{}
	for _, source := range spec.EnvFrom {
		var data map[string]string
		var err error
		if ref := source.SecretRef; ref != nil {
			data, err = p.read(secretKind, ref.Name, ref.Optional)
		} else if ref := source.ConfigMapRef; ref != nil {
			data, err = p.read(configMapKind, ref.Name, ref.Optional)
		}
		if err != nil {
			return nil, err
		}
		for key, value := range data {
			env[source.Prefix+key] = value
		}
	}
	for _, variable := range spec.Env {
		var err error
		switch from := variable.ValueFrom; {
		case from == nil:
			env[variable.Name] = expand(variable.Value, env)
		case from.SecretKeyRef != nil:
			env[variable.Name], err = p.readKey(secretKind, from.SecretKeyRef.Name, from.SecretKeyRef.Key, from.SecretKeyRef.Optional)
		case from.ConfigMapKeyRef != nil:
			env[variable.Name], err = p.readKey(configMapKind, from.ConfigMapKeyRef.Name, from.ConfigMapKeyRef.Key, from.ConfigMapKeyRef.Optional)
		}
		if err != nil {
			return nil, err
		}
	}
	return env, nil
}

func expand(text string, env map[string]string) string {
	for name, value := range env {
		text = strings.ReplaceAll(text, "$("+name+")", value)
	}
	return text
}

func (p *pod) readKey(kind configKind, name, key string, optional *bool) (string, error) {
	data, err := p.read(kind, name, optional)
	value, found := data[key]
	if err == nil && !found && !isTrue(optional) {
		err = fmt.Errorf("couldn't find key %s in %s %s/%s", key, kind, p.object.Namespace, name)
	}
	return value, err
}

func (p *pod) checkVolume(volume corev1.Volume) error {
	if v := volume.Secret; v != nil {
		return p.checkItems(secretKind, v.SecretName, v.Items, v.Optional)
	}
	if v := volume.ConfigMap; v != nil {
		return p.checkItems(configMapKind, v.Name, v.Items, v.Optional)
	}
	// Every pod has the token volume, and checking it would only cost a request.
	if volume.Projected == nil || strings.HasPrefix(volume.Name, "kube-api-access-") {
		return nil
	}
	var err error
	for _, source := range volume.Projected.Sources {
		if v := source.Secret; v != nil {
			err = errors.Join(err, p.checkItems(secretKind, v.Name, v.Items, v.Optional))
		}
		if v := source.ConfigMap; v != nil {
			err = errors.Join(err, p.checkItems(configMapKind, v.Name, v.Items, v.Optional))
		}
	}
	return err
}

func (p *pod) checkItems(kind configKind, name string, items []corev1.KeyToPath, optional *bool) error {
	data, err := p.read(kind, name, optional)
	if err != nil || isTrue(optional) {
		return err
	}
	for _, item := range items {
		if _, found := data[item.Key]; found {
			continue
		}
		if kind == secretKind {
			return fmt.Errorf("references non-existent secret key: %s", item.Key)
		}
		return fmt.Errorf("configmap references non-existent config key: %s", item.Key)
	}
	return nil
}

func (p *pod) hasPullSecret() bool {
	return slices.ContainsFunc(p.object.Spec.ImagePullSecrets, func(ref corev1.LocalObjectReference) bool {
		_, err := p.fetch(secretKind, ref.Name)
		return err == nil
	})
}

// appIsReady reports whether a pod labelled app=name is ready in this pod's namespace.
func (p *pod) appIsReady(name string) bool {
	pods, _ := p.sim.podCache.Pods(p.object.Namespace).List(labels.SelectorFromSet(labels.Set{"app": name}))
	return slices.ContainsFunc(pods, func(other *corev1.Pod) bool { return holds(&other.Status, corev1.PodReady) })
}

func (c *container) checkNonRoot() error {
	own := cmp.Or(c.spec.SecurityContext, &corev1.SecurityContext{})
	shared := cmp.Or(c.pod.object.Spec.SecurityContext, &corev1.PodSecurityContext{})
	user := cmp.Or(own.RunAsUser, shared.RunAsUser)
	switch {
	case !isTrue(cmp.Or(own.RunAsNonRoot, shared.RunAsNonRoot)):
		return nil
	case user != nil && *user == 0:
		return fmt.Errorf("container's runAsUser breaks non-root policy (pod: %q, container: %s)", c.pod, c.spec.Name)
	case user == nil && c.script.behaviour == runsAsRoot:
		return fmt.Errorf("container has runAsNonRoot and image will run as root (pod: %q, container: %s)", c.pod, c.spec.Name)
	}
	return nil
}

func isTrue(flag *bool) bool { return flag != nil && *flag }
