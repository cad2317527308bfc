package e2e

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
)

// rbacRows returns the cells of the table rows in docs/rbac.md whose first cell is this.
func rbacRows(e *Env, first string) (rows [][]string) {
	page, err := os.ReadFile("../docs/rbac.md")
	e.Must(err)
	for line := range strings.Lines(string(page)) {
		if rest, ok := strings.CutPrefix(line, "| "+first+" | "); ok {
			rows = append(rows, strings.Split(rest, "|"))
		}
	}
	return rows
}

func rbacWords(cell string) []string { return regexp.MustCompile(`[\w./]+`).FindAllString(cell, -1) }

// rbacRules returns the documented rules of a command, one verb and resource to a rule.
func rbacRules(e *Env, command string, kinds ...string) (rules []rbacv1.PolicyRule) {
	for _, name := range rbacWords(rbacRows(e, command)[0][0]) {
		for _, row := range rbacRows(e, "`"+name+"`") {
			if len(row) < 4 {
				continue // the command of that name
			}
			for _, qualified := range rbacWords(strings.Replace(row[0], "KINDS", strings.Join(kinds, " "), 1)) {
				resource, group, _ := strings.Cut(qualified, ".")
				for _, verb := range rbacWords(row[1]) {
					rules = append(rules, rbacv1.PolicyRule{APIGroups: []string{group}, Resources: []string{resource}, Verbs: []string{verb}})
				}
			}
		}
	}
	return rules
}

func TestDocumentedPermissionsSuffice(t *testing.T) {
	e := NewEnv(t)
	as := func(command string, args ...string) *Result {
		t.Helper()
		e.UseRules(rbacRules(e, command, "deployments.apps", "statefulsets.apps", "jobs.batch", "secrets", "services")...)
		return e.Run(args...)
	}
	web, db, old := Deployment("web", "sim/ok"), StatefulSet("db", "sim/ok"), Secret("old", "password", "swordfish")
	hook := Job("migrate", "sim/ok").Annotate("helm.sh/hook", "pre-install,pre-upgrade")
	e.Apply(taskTemplate("task", "task-runner", "sim/exit"))

	e.Write("app.yaml", web, db, old, Service("web"))
	as("`plan`", "plan", "-f", "app.yaml").Exits(0)
	as("`deploy`", "deploy", "-f", "app.yaml").Exits(0)
	as("`watch`", "watch", "-f", "app.yaml").Exits(0)
	as("`restart`", "restart", "--deployments", "web", "--statefulsets", "db").Exits(0)
	as("`run`", "run", "--template", "task").Exits(0).Says("leaving with status 0")
	as("`deploy` with a release", "deploy", "--name", "app", "-f", "app.yaml").Exits(0)

	e.Write("app.yaml", web.Image("sim/ok:v2"), db, hook, Service("web"))
	as("`plan` with a release", "plan", "--name", "app", "-f", "app.yaml").Exits(0).Says("Secret/old")
	as("`deploy` with a release", "deploy", "--name", "app", "-f", "app.yaml").Exits(0)
	e.WantAbsent(old)
	e.Run("deploy", "--name", "app", "--rollback-on-failure", "-f", e.Write("app.yaml", web.Image("sim/crash"), db, hook, Service("web"))).
		Exits(1).Says("Deployment/web", "The rollback succeeded", `cannot get resource "pods/log"`, `cannot list resource "events"`)
	as("`delete`", "delete", "--name", "app").Exits(0)
	e.WantAbsent(web, db)
}

func TestMissingPermissionIsNamedBeforeAnyChange(t *testing.T) {
	e := NewEnv(t)
	web, settings := Deployment("web", "sim/ok"), ConfigMap("settings")
	e.Write("app.yaml", web, settings)
	for _, missing := range [][2]string{
		{"create", "deployments"}, {"patch", "deployments"}, {"create", "configmaps"}, {"get", "configmaps"}, {"list", "pods"}, {"list", "replicasets"},
	} {
		verb, resource := missing[0], missing[1]
		e.UseRules(slices.DeleteFunc(rbacRules(e, "`deploy` with a release", "deployments.apps", "configmaps"), func(rule rbacv1.PolicyRule) bool {
			return rule.Verbs[0] == verb && rule.Resources[0] == resource
		})...)
		e.Run("deploy", "--name", "app", "-f", "app.yaml").Exits(1).Says("cannot " + verb + ` resource "` + resource + `"`)
		e.WantAbsent(web, settings)
	}
}

func TestF02OnlyEditInOneNamespace(t *testing.T) {
	e := NewEnv(t)
	e.UseRoles("edit")
	web, old := Deployment("web", "sim/ok").Replicas(1), ConfigMap("old")
	objects := []Document{web, DaemonSet("agent", "sim/ok/ready-1s"), Claim("data"), Service("web"), Job("migrate", "sim/ok")}
	e.Run("deploy", "--name", "app", "-f", e.Write("app.yaml", append(objects, old)...)).Exits(0).Says("without the state of nodes")
	e.Run("deploy", "--name", "app", "-f", e.Write("app.yaml", objects...)).Exits(0)
	e.WantAbsent(old)
	e.Run("delete", "--name", "app").Exits(0)
	e.WantAbsent(web)
	e.WantPresent(Claim("data"))
}
