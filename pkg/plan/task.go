package plan

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/rollwatch/rollwatch/pkg/kube"
	"github.com/rollwatch/rollwatch/pkg/manifest"
	"github.com/rollwatch/rollwatch/pkg/report"
	"github.com/rollwatch/rollwatch/pkg/resources"
)

// Task is a one-off pod made from a PodTemplate.
type Task struct {
	Template string
	// Command and Arguments replace those of the task-runner container, and Env adds to it.
	Command, Arguments []string
	Env                []corev1.EnvVar
}

// Plan returns the plan that starts the task. A pod that is to be awaited must not restart.
func (t Task) Plan(template *corev1.PodTemplate, awaited bool) (*Plan, error) {
	pod := corev1.Pod{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: kube.Pods.Kind},
		ObjectMeta: template.Template.ObjectMeta, Spec: *template.Template.Spec.DeepCopy(),
	}
	i := slices.IndexFunc(pod.Spec.Containers, func(c corev1.Container) bool { return c.Name == resources.TaskContainer })
	if i < 0 {
		return nil, fmt.Errorf("PodTemplate/%s has no container named %s", template.Name, resources.TaskContainer)
	}
	container := &pod.Spec.Containers[i]
	if len(t.Command) > 0 {
		container.Command = t.Command
	}
	if len(t.Arguments) > 0 {
		container.Args = t.Arguments
	}
	container.Env = append(container.Env, t.Env...)
	if awaited {
		pod.Spec.RestartPolicy = corev1.RestartPolicyNever
	}

	var unique [8]byte
	_, _ = rand.Read(unique[:]) // it never fails
	prefix := cmp.Or(pod.Name, template.Name)
	pod.Name, pod.Namespace = fmt.Sprintf("%s-%x", prefix[:min(len(prefix), 46)], unique), template.Namespace

	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&pod)
	if err != nil {
		return nil, err
	}
	object, err := manifest.New(fields, manifest.Source{})
	if err != nil {
		return nil, err
	}
	// Unlike an apply, a create accepts a variable that is set twice; the last one counts.
	step := &Step{Item: Item{Object: object, Resource: kube.Pods}, Action: report.Created, Verbatim: true}
	return &Plan{Stages: []Stage{{Name: "the task", Steps: []*Step{step}}}}, nil
}
