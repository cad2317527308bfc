package e2e

import (
	"strings"
	"testing"
)

func TestApplyAfterARolloutUndo(t *testing.T) {
	e := NewEnv(t)
	port := func(number int) Object {
		return Deployment("web", "sim/ok").Container("ports: [{name: http, containerPort: %d}]", number)
	}
	e.Deploy(port(80).Env("DEBUG", "1")).Exits(0)
	web := port(8080)
	e.Deploy(web).Exits(0)
	e.Kubectl("rollout", "undo", "deployment/web")
	e.WantField(web, ".spec.template.spec.containers[0].env[*].name", "DEBUG")

	e.Deploy(web).Exits(0)
	e.WantField(web, ".spec.template.spec.containers[0].env[*].name", "")
	e.WantField(web, ".spec.template.spec.containers[0].ports[*].containerPort", "8080")
	p := e.Proxy()
	e.Deploy(web).Exits(0)
	e.wantOnlyReads(p)
}

func TestApplyRepairsARenumberedPort(t *testing.T) {
	e := NewEnv(t)
	named := Named("v1", "Service", "named").Spec("ports: [{name: http, port: 80}]")
	unnamed := Named("v1", "Service", "unnamed").Spec("ports: [{port: 80}]")
	web := Deployment("web", "sim/ok").Replicas(0).Container("ports: [{name: http, containerPort: 80}]")
	e.Deploy(named, unnamed, web).Exits(0)
	e.Must(e.editAsOther(named, `[{"op": "replace", "path": "/spec/ports/0/port", "value": 81},
		{"op": "add", "path": "/spec/ports/-", "value": {"name": "metrics", "port": 9090}}]`))
	e.Must(e.editAsOther(unnamed, `[{"op": "replace", "path": "/spec/ports/0/port", "value": 81}]`))
	e.Must(e.editAsOther(web, `[{"op": "replace", "path": "/spec/template/spec/containers/0/ports/0/containerPort", "value": 81}]`))

	e.Deploy(named, unnamed, web).Exits(0)
	e.WantField(named, `.spec.ports[?(@.name=="http")].port`, "80")
	e.WantField(named, `.spec.ports[?(@.name=="metrics")].port`, "9090")
	e.WantField(unnamed, ".spec.ports[*].port", "80")
	e.WantField(web, ".spec.template.spec.containers[0].ports[*].containerPort", "80")
}

func TestApplyKeepsTheLastOfARepeatedVariable(t *testing.T) {
	e := NewEnv(t)
	web := Deployment("web", "sim/ok").Replicas(0).Container(`env: [{name: A, value: first}, {name: B, value: other}, {name: AGAIN, value: last}]`)
	repeated := YAML(strings.ReplaceAll(web.YAML(), "AGAIN", "A"))
	e.Kubectl("apply", "-f", e.Write("old.yaml", repeated))
	e.Deploy(repeated).Exits(0).Says("variable A more than once")
	e.WantField(web, ".spec.template.spec.containers[0].env[*].value", "other last")
}

func TestPlanHidesAMistypedSecretField(t *testing.T) {
	e := NewEnv(t)
	namespace := e.OtherNamespace("new")
	secret := Named("v1", "Secret", "db").InNamespace(namespace).
		With("{stringdata: {password: hunter2hunter2}, metadata: {stringData: {token: misindented-token}}}")
	e.planOf(Named("v1", "Namespace", namespace), secret).Exits(2).Says("stringdata").NeverSays("hunter2hunter2", "misindented-token")
}
