package builtin

// RevisionAnnotation numbers a Deployment's ReplicaSets.
const RevisionAnnotation = "deployment.kubernetes.io/revision"

// RestartedAt is the path of the annotation by which kubectl restarts a workload.
var RestartedAt = []string{"spec", "template", "metadata", "annotations", "kubectl.kubernetes.io/restartedAt"}

// The labels that the server gives a Job and its pods.
var (
	JobUIDLabels = []string{"controller-uid", "batch.kubernetes.io/controller-uid"}
	JobLabels    = append([]string{"job-name", "batch.kubernetes.io/job-name"}, JobUIDLabels...)
)
