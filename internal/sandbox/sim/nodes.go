package sim

import (
	"context"
	"net"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
)

const (
	// PoolLabel holds a node's pool. Outside DefaultPool it is also the key of a
	// NoSchedule taint, which keeps unrelated pods away.
	PoolLabel = "sandbox.test/pool"
	// DefaultPool holds the nodes that a sandbox starts with.
	DefaultPool = "default"
)

// NodeState is the status of a node's Ready condition.
type NodeState corev1.ConditionStatus

const (
	// Ready is a healthy node.
	Ready = NodeState(corev1.ConditionTrue)
	// NotReady is a tainted node whose kubelet still plays its pods.
	NotReady = NodeState(corev1.ConditionFalse)
	// Dead is a tainted node whose kubelet does nothing, not even finish deletions.
	Dead = NodeState(corev1.ConditionUnknown)
)

// AddNode registers a node.
func (s *Simulator) AddNode(ctx context.Context, name, pool string, state NodeState) error {
	capacity := corev1.ResourceList{
		corev1.ResourceCPU:              resource.MustParse("1000"),
		corev1.ResourceMemory:           resource.MustParse("4Ti"),
		corev1.ResourceEphemeralStorage: resource.MustParse("100Ti"),
		corev1.ResourcePods:             resource.MustParse("10000"),
	}
	logPort := s.logServer.Listener.Addr().(*net.TCPAddr).Port
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{
			PoolLabel: pool, corev1.LabelHostname: name, corev1.LabelOSStable: "linux", corev1.LabelArchStable: "amd64",
		}},
		Spec: corev1.NodeSpec{Taints: taints(pool, state)},
		Status: corev1.NodeStatus{
			Capacity:        capacity,
			Allocatable:     capacity,
			Conditions:      nodeConditions(state),
			Addresses:       []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: "127.0.0.1"}},
			DaemonEndpoints: corev1.NodeDaemonEndpoints{KubeletEndpoint: corev1.DaemonEndpoint{Port: int32(logPort)}},
		},
	}
	if _, err := s.client.CoreV1().Nodes().Create(ctx, node, metav1.CreateOptions{}); err != nil {
		return err
	}
	// This also removes the not-ready taint that admission gives every new node.
	return s.SetNodeState(ctx, name, state)
}

// SetNodeState changes a node's condition and taints as its kubelet and the
// node lifecycle controller would.
func (s *Simulator) SetNodeState(ctx context.Context, name string, state NodeState) error {
	nodes := s.client.CoreV1().Nodes()
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		node, err := nodes.Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		node.Status.Conditions = nodeConditions(state)
		if node, err = nodes.UpdateStatus(ctx, node, metav1.UpdateOptions{}); err != nil {
			return err
		}
		node.Spec.Taints = taints(node.Labels[PoolLabel], state)
		_, err = nodes.Update(ctx, node, metav1.UpdateOptions{})
		return err
	})
	if err == nil {
		s.tellKubelet(name, state)
	}
	return err
}

// RemoveNode deletes a node. Its pods stay until the pod garbage collector takes them.
func (s *Simulator) RemoveNode(ctx context.Context, name string) error {
	s.tellKubelet(name, Dead)
	return s.client.CoreV1().Nodes().Delete(ctx, name, metav1.DeleteOptions{})
}

func (s *Simulator) tellKubelet(name string, state NodeState) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.nodes[name] = state
	for _, p := range s.pods {
		if p.node == name {
			p.wake()
		}
	}
}

func (s *Simulator) kubeletRuns(node string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	state, known := s.nodes[node]
	return known && state != Dead
}

func taints(pool string, state NodeState) []corev1.Taint {
	var taints []corev1.Taint
	if pool != DefaultPool {
		taints = append(taints, corev1.Taint{Key: PoolLabel, Value: pool, Effect: corev1.TaintEffectNoSchedule})
	}
	if state == Ready {
		return taints
	}
	key := corev1.TaintNodeNotReady
	if state == Dead {
		key = corev1.TaintNodeUnreachable
	}
	return append(taints,
		corev1.Taint{Key: key, Effect: corev1.TaintEffectNoSchedule},
		corev1.Taint{Key: key, Effect: corev1.TaintEffectNoExecute, TimeAdded: new(metav1.Now())},
	)
}

func nodeConditions(state NodeState) []corev1.NodeCondition {
	ready := corev1.NodeCondition{
		Type: corev1.NodeReady, Status: corev1.ConditionStatus(state),
		LastHeartbeatTime: metav1.Now(), LastTransitionTime: metav1.Now(),
	}
	switch state {
	case Ready:
		ready.Reason, ready.Message = "KubeletReady", "kubelet is posting ready status"
	case NotReady:
		ready.Reason, ready.Message = "KubeletNotReady", "container runtime network not ready"
	case Dead:
		ready.Reason, ready.Message = "NodeStatusUnknown", "Kubelet stopped posting node status."
	}
	return []corev1.NodeCondition{ready}
}
