package kube

import (
	"encoding/json"
	"errors"
	"reflect"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/randfill"
)

// A checker that misread a field would give a wrong verdict, so every field of what they decode is tried.
func TestDecodeAgreesWithKubernetes(t *testing.T) {
	filler := randfill.NewWithSeed(1).NilChance(0.1).NumElements(1, 2).Funcs(
		func(q *resource.Quantity, c randfill.Continue) {
			*q = *resource.NewMilliQuantity(c.Int63n(1e6), resource.DecimalSI)
		},
		func(f *metav1.FieldsV1, _ randfill.Continue) { *f = *metav1.NewFieldsV1(`{"f:spec":{}}`) },
	)
	for _, kind := range []metav1.Object{
		&appsv1.Deployment{}, &appsv1.StatefulSet{}, &appsv1.DaemonSet{}, &appsv1.ReplicaSet{}, &batchv1.Job{}, &corev1.Pod{}, &corev1.PodTemplate{},
		&corev1.Service{}, &corev1.PersistentVolumeClaim{}, &corev1.Namespace{}, &corev1.ResourceQuota{}, &corev1.Secret{}, &corev1.ConfigMap{},
	} {
		fresh := func() metav1.Object { return reflect.New(reflect.TypeOf(kind).Elem()).Interface().(metav1.Object) }
		for range 10 {
			sent, want, got := fresh(), fresh(), fresh()
			filler.Fill(sent)
			data, err := json.Marshal(sent)
			if err != nil {
				t.Fatal(err)
			}
			object, err := parseObject(data)
			if err := errors.Join(err, kjson.Unmarshal(data, want), object.Decode(got)); err != nil {
				t.Fatalf("%T: %v", kind, err)
			}
			got.SetManagedFields(object.ManagedFields)
			if !reflect.DeepEqual(want, got) {
				t.Fatalf("%T:\n%s", kind, cmp.Diff(want, got))
			}
		}
	}
}
