package e2e

import (
	"bytes"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/Shopify/ejson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// krane returns a command line in krane's form.
func (e *Env) krane(command string, args ...string) []string {
	return append([]string{command, e.Namespace, "sandbox"}, args...)
}

func TestKraneFileLists(t *testing.T) {
	e := NewEnv(t)
	forms := []string{
		"-f a.yml b --stdin", "-f=a.yml b -", "--filenames=- a.yml b", "--filenames a.yml b -",
		"-f - a.yml b", "--stdin -f a.yml b", "-f a.yml -f b -f -",
	}
	for _, form := range forms {
		objects := []Object{ConfigMap("a", "form", form), ConfigMap("b", "form", form), ConfigMap("piped", "form", form)}
		e.Write("a.yml", objects[0])
		e.Write("b/b.yaml", objects[1])
		e.WriteFile("b/notes.txt", "not a manifest")
		e.Command(e.krane("deploy", strings.Fields(form)...)...).Stdin(Manifest(objects[2])).Run().Exits(0).Says("Result: SUCCESS")
		for _, object := range objects {
			e.WantField(object, ".data.form", form)
		}
	}
}

func TestKraneBooleans(t *testing.T) {
	e := NewEnv(t)
	stays, leaves := ConfigMap("stays"), ConfigMap("leaves")
	e.Write("both.yml", stays, leaves)
	e.Write("one.yml", stays)
	e.Run(e.krane("deploy", "-f", "both.yml")...).Exits(0)
	for _, form := range []string{"--no-prune", "--skip-prune", "--no_prune", "--prune false", "--prune=false", "--prune F"} {
		e.Run(e.krane("deploy", append(strings.Fields(form), "-f", "one.yml")...)...).Exits(0)
		e.WantPresent(leaves)
	}
	e.Run(e.krane("deploy", "--prune", "no", "-f", "one.yml")...).Exits(1).Says("Result: FAILURE")
	e.WantPresent(leaves)
	e.Run(e.krane("deploy", "--prune", "true", "-f", "one.yml")...).Exits(0)
	e.WantAbsent(leaves)
}

func TestKraneCommandNamesAndUsage(t *testing.T) {
	e := NewEnv(t)
	e.Write("a.yml", ConfigMap("a"))
	e.Run("dep", e.Namespace, "sandbox", "-f", "a.yml", "--verbose-log-prefix").Exits(0).Says("[sandbox][" + e.Namespace + "]")
	for _, args := range [][]string{{}, {"help"}, {"help", "deploy"}, {"help", "global_deploy"}} {
		if result := e.Run(args...).Exits(0); !strings.Contains(result.Stdout, "Usage:") {
			t.Errorf("%q printed no usage on stdout", args)
		}
	}
	e.Run("deploy", e.Namespace, "-f", "a.yml").Exits(1).Says("NAMESPACE and CONTEXT")
	e.Run("deploy", "-f", "a.yml", e.Namespace, "sandbox").Exits(1).Says(e.Namespace)
	e.Run("deploy", "", "sandbox", "-f", "a.yml").Exits(1).Says("namespace is blank")
	e.Run("deploy", e.Namespace, "elsewhere", "-f", "a.yml").Exits(1).Says(`"elsewhere"`)
	e.Run(e.krane("deploy", "-f", "a.yml", "--annotate-individuals")...).Exits(1).Says("unknown flag")
	e.Run(e.krane("deploy", "-f", "a.yml", "--selector-as-filter")...).Exits(1).Says("needs --selector")
	e.Run(e.krane("deploy", "-f", "a.yml", "--selector", "a!=b")...).Exits(1).Says("--selector")
	e.Run(e.krane("deploy")...).Exits(1).Says("no input")

	foreign := ConfigMap("foreign").InNamespace("kube-public")
	e.Run(e.krane("deploy", "-f", "a.yml", e.Write("foreign.yml", foreign))...).Exits(1).Says("foreign.yml:1", `"kube-public"`)
	e.WantAbsent(foreign)
}

func TestKraneDurations(t *testing.T) {
	e := NewEnv(t)
	e.Write("a.yml", ConfigMap("a"))
	for _, limit := range []string{"5m", "1h30m", "1.5h", "PT0.25H", "p1d", "300s"} {
		e.Run(e.krane("deploy", "-f", "a.yml", "--global-timeout", limit)...).Exits(0)
	}
	for _, limit := range []string{"300", "0s", "soon"} {
		e.Run(e.krane("deploy", "-f", "a.yml", "--global-timeout="+limit)...).Exits(1).Says("--global-timeout")
	}
	e.Write("slow.yml", ConfigMap("a"), Deployment("web", "sim/unready"))
	e.Run(e.krane("deploy", "-f", "slow.yml", "--global-timeout=PT3S")...).Exits(70).Says("Result: TIMED OUT")
}

func TestKraneEmptyStdinBesideOtherFiles(t *testing.T) {
	e := NewEnv(t)
	a := ConfigMap("a")
	e.Command(e.krane("deploy", "--stdin", "-f", e.Write("a.yml", a))...).Stdin("").Run().Exits(1).Says("stdin")
	e.WantAbsent(a)
}

func TestKraneNoVerifyStillAwaitsMigrations(t *testing.T) {
	e := NewEnv(t)
	web := Deployment("web", "sim/unready")
	e.Run(e.krane("deploy", "--no-verify-result", "-f", e.Write("app.yml", web, RunOncePod("migrate", "sim/exit/code-1")))...).Exits(1)
	e.WantAbsent(web)
	e.Run(e.krane("deploy", "--verify-result=false", "-f", e.Write("app.yml", web, RunOncePod("migrate", "sim/exit")))...).Exits(0)
	e.WantPresent(web)
}

func TestKraneEnvironment(t *testing.T) {
	e := NewEnv(t)
	e.Write("a.yml", ConfigMap("a"))
	args := e.krane("deploy", "-f", "a.yml")
	e.Command(args...).Env("KUBECONFIG="+e.WriteFile("empty", "")+";"+e.Kubeconfig, "LEVEL=error").Run().Exits(0).NeverSays("created")
	e.Command(args...).Env("DEBUG=1", "LEVEL=error").Run().Exits(0).Says("unchanged ConfigMap/a")

	crash := func(tag string, variables ...string) string {
		file := e.Write("crash.yml", Deployment("web", "sim/crash/lines-9:"+tag))
		output := e.Command("deploy", "-f", file).Env(variables...).Run().Exits(1).Output
		return output[strings.Index(output, "FAILED"):]
	}
	if report := crash("1", "KRANE_LOG_LINE_LIMIT=2"); !strings.Contains(report, "line 9") || strings.Contains(report, "line 8") {
		t.Errorf("want the last two lines of the log, got:\n%s", report)
	}
	if report := crash("2", "DISABLE_FETCHING_LOG_INFO=1", "DISABLE_FETCHING_EVENT_INFO="); strings.Contains(report, "line 9") || strings.Contains(report, "Events:") {
		t.Errorf("want no log and no events, got:\n%s", report)
	}
}

func TestKraneNamespaceIsTakenOverUntouched(t *testing.T) {
	e := NewEnv(t)
	budget := Named("policy/v1", "PodDisruptionBudget", "web").Spec("{minAvailable: 1, selector: {matchLabels: {app: web}}}")
	app := []Object{
		Deployment("web", "sim/ok").Replicas(2).EnvFromSecret("TOKEN", "token", "value").PodSpec("serviceAccountName: web"),
		StatefulSet("db", "sim/ok"), DaemonSet("agent", "sim/ok"), Job("seed", "sim/exit"),
		Service("web"), ServiceAccount("web"), Secret("token", "value", "s3cr3t-token"), ConfigMap("settings", "mode", "fast"), budget,
	}
	colleague := ConfigMap("colleague")
	e.Kubectl("apply", "-f", e.Write("deploy/app.yml", asDocuments(app)...), "-f", e.Write("colleague.yml", colleague))
	e.Run("watch", "-f", "deploy").Exits(0)
	identities := func() (uids []string) {
		for _, object := range append(app, colleague) {
			uids = append(uids, e.Get(object).Field(".metadata.uid"))
		}
		pods, err := e.Client.CoreV1().Pods(e.Namespace).List(e.Ctx, metav1.ListOptions{})
		e.Must(err)
		for _, pod := range pods.Items {
			uids = append(uids, fmt.Sprint(pod.Name, pod.UID, pod.DeletionTimestamp))
		}
		return uids
	}
	before := identities()

	p := e.Proxy()
	e.Run(e.krane("deploy", "-f", "deploy")...).Exits(0)
	if after := identities(); !slices.Equal(before, after) {
		t.Errorf("objects or pods were replaced:\nbefore %q\nafter  %q", before, after)
	}
	e.WantField(app[0], `.metadata.annotations.deployment\.kubernetes\.io/revision`, "1")
	for _, write := range p.Writes() {
		if write.Method == http.MethodDelete {
			t.Errorf("the takeover deleted %s", write.Path)
		}
	}
	p.Forget()
	e.Run(e.krane("deploy", "-f", "deploy")...).Exits(0)
	e.wantNoWrites(p)
}

func TestKraneDeployMethods(t *testing.T) {
	e := NewEnv(t)
	with := func(method, value string) Object {
		return ConfigMap(method, "value", value).Annotate("krane.shopify.io/deploy-method-override", method)
	}
	deploy := func(documents ...Document) *Result {
		return e.Run(e.krane("deploy", "-f", e.Write("app.yml", append(documents, ConfigMap("anchor"))...))...)
	}
	uid := func(method string) string { return e.Get(ConfigMap(method)).Field(".metadata.uid") }
	deploy(with("create", "1"), with("replace", "1"), with("replace-force", "1")).Exits(0)
	replaced, forced := uid("replace"), uid("replace-force")
	e.Patch(ConfigMap("replace"), "data: {foreign: x}")

	deploy(with("create", "2"), with("replace", "2"), with("replace-force", "2")).Exits(1).Says("ConfigMap/create", "deploy method is create")
	e.WantField(ConfigMap("replace"), ".data.value", "1")

	deploy(with("create", "1"), with("replace", "2"), with("replace-force", "2")).Exits(0)
	e.WantField(ConfigMap("replace"), ".data", `{"value":"2"}`)
	if uid("replace") != replaced || uid("replace-force") == forced {
		t.Error("replace must keep the object, and replace-force must make a new one")
	}

	deploy().Exits(0).Says("not pruned")
	e.WantPresent(ConfigMap("create"), ConfigMap("replace"), ConfigMap("replace-force"))
}

func TestKraneRolloutConditions(t *testing.T) {
	e := NewEnv(t)
	conditions := `{"success_conditions": [{"path": "$.status.shards", "value": 3}],
		"failure_conditions": [{"path": "$.status.phase", "value": "Failed", "error_msg_path": "$.status.message"}]}`
	e.Deploy(e.CRD("Database").Annotate("krane.shopify.io/instance-rollout-conditions", conditions)).Exits(0)
	database, web := e.Custom("Database", "main"), Deployment("web", "sim/ok")
	start := func(documents ...Document) *Process {
		return e.Start(e.krane("deploy", "-f", e.Write("app.yml", documents...))...).WaitFor("Database/main")
	}

	failing := start(database, web)
	e.SetStatus(database, "{phase: Failed, message: the disk is full}")
	failing.Wait().Exits(1).Says("disk is full")
	e.WantAbsent(web)

	e.Delete(database)
	e.AwaitGone(database)
	passing := start(database, web)
	e.SetStatus(database, `{shards: "3"}`)
	e.WantAbsent(web)
	e.SetStatus(database, "{shards: 3}")
	passing.Wait().Exits(0)
	e.WantPresent(web)
}

func TestKraneInstanceTimeoutInTheMainPhase(t *testing.T) {
	e := NewEnv(t)
	e.Deploy(e.CRD("Queue").Annotate("krane.shopify.io/instance-rollout-conditions", "true").
		Annotate("krane.shopify.io/instance-timeout", "PT2S").Annotate("krane.shopify.io/predeployed", "false")).Exits(0)
	web := Deployment("web", "sim/ok")
	e.Deploy(e.Custom("Queue", "mail"), web).Exits(70).Says("Queue/mail", "limit of 2s")
	e.WantPresent(web)
}

func TestKraneWorkloadAnnotations(t *testing.T) {
	e := NewEnv(t)
	const prefix = "krane.shopify.io/"
	e.Deploy(
		Deployment("lazy", "sim/unready").Annotate(prefix+"required-rollout", "none"),
		Service("orphan").Annotate(prefix+"skip-endpoint-validation", "true"),
	).Exits(0).NeverSays("matches no")
	e.Deploy(Deployment("slow", "sim/unready").Annotate(prefix+"timeout-override", "PT1S")).Exits(70).Says("limit of 1s")
	e.Deploy(StatefulSet("typo", "sim/ok").OnDelete().Annotate(prefix+"required-rollout", "Full")).Exits(1).Says("required-rollout")
}

func TestKraneGlobalDeploy(t *testing.T) {
	e := NewEnv(t)
	role := func(name string) Object {
		return Named(rbacVersion, "ClusterRole", e.Unique(name)).Label("test", e.Namespace)
	}
	deploy := func(documents ...Document) *Result {
		return e.Run("global_deploy", "sandbox", "--selector", "test="+e.Namespace, "-f", e.Write("global.yml", documents...))
	}
	colleague := role("colleague")
	e.Kubectl("apply", "-f", e.Write("colleague.yml", colleague))
	e.Run("global-deploy", "sandbox", "-f", "colleague.yml").Exits(1).Says("--selector")
	deploy(role("stays"), ConfigMap("local").Label("test", e.Namespace)).Exits(1).Says("ConfigMap/local", "namespaced")
	e.WantAbsent(role("stays"))

	deploy(role("stays"), role("leaves")).Exits(0)
	deploy(role("stays")).Exits(0)
	e.WantAbsent(role("leaves"))
	e.WantPresent(role("stays"), colleague)

	// krane never applied rollout conditions to cluster-scoped custom resources.
	e.Deploy(e.CRD("Region").Spec("scope: Cluster").Annotate("krane.shopify.io/instance-rollout-conditions", "true").
		Annotate("krane.shopify.io/instance-timeout", "1s")).Exits(0)
	deploy(role("stays"), e.Custom("Region", "north").Label("test", e.Namespace)).Exits(70).Says("Region/north")
}

func TestKraneEJSON(t *testing.T) {
	e := NewEnv(t)
	const password = "correct-horse-battery"
	public, private, err := ejson.GenerateKeypair()
	e.Must(err)
	var sealed bytes.Buffer
	_, err = ejson.Encrypt(strings.NewReader(fmt.Sprintf(
		`{"_public_key": %q, "kubernetes_secrets": {"db": {"_type": "Opaque", "data": {"password": %q}}}}`, public, password)), &sealed)
	e.Must(err)
	e.WriteFile("deploy/secrets.ejson", sealed.String())
	web := Deployment("web", "sim/ok").Label("tier", "web").EnvFromSecret("PASSWORD", "db", "password")
	run := func(documents ...Document) *Result {
		return e.Command(e.krane("deploy", "--stdin", "-f", "deploy/secrets.ejson", "--selector", "tier=web", "-v", "-o", "json")...).
			Env("TMPDIR="+e.Home).Stdin(Manifest(documents...)).Run().NeverSays(password, private)
	}
	run(web).Exits(1).Says("ejson-keys")

	keys := Secret("ejson-keys", public, private).Label("tier", "web")
	e.Apply(keys)
	run(web, keys).Exits(0)
	stored, err := e.Client.CoreV1().Secrets(e.Namespace).Get(e.Ctx, "db", metav1.GetOptions{})
	e.Must(err)
	if string(stored.Data["password"]) != password || stored.Labels["name"] != "db" || stored.Labels["tier"] != "web" {
		t.Errorf("the Secret is wrong; its labels are %v", stored.Labels)
	}
	run(web).Exits(0).Says("Secret/ejson-keys")
	e.WantPresent(keys)

	e.Must(filepath.WalkDir(e.Home, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			t.Errorf("rollwatch left a file: %s", path)
		}
		return err
	}))
}

func TestKraneRenderIntoDeploy(t *testing.T) {
	e := NewEnv(t)
	e.WriteFile("templates/a.yml.erb", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n"+
		"data: {sha: '<%= current_sha %>', id: '<%= deployment_id %>', env: '<%= env %>', zone: '<%= zone %>'}\n")
	e.WriteFile("values.yaml", "zone: north\nenv: overridden\n")
	args := []string{"render", "-f", "templates", "--current-sha", "abc123", "--bindings=@values.yaml", "env=production"}
	rendered := e.Command(args...).Env("TASK_ID=task-7", "PATH="+os.DevNull).Run().Exits(0).Stdout
	e.Command(e.krane("deploy", "-f", "-")...).Stdin(rendered).Run().Exits(0)
	e.WantField(ConfigMap("a"), ".data", `{"env":"production","id":"task-7","sha":"abc123","zone":"north"}`)
	e.Run("render", "-f", "templates", "--current-sha=").Exits(1).Says("--current-sha")

	e.WriteFile("templates/b.yml.erb", "<% %w(x y).each do |n| -%>\n---\n<%= partial 'map', name: n %>\n<% end -%>\n")
	e.WriteFile("shared/map.yml.erb", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: from-<%= name %>}\n")
	args = append(args, "--partials-dir", "shared")
	e.Run(args...).Exits(0).Says("from-x", "from-y")
	if result := e.Command(args...).Env("PATH=" + os.DevNull).Run().Exits(1).Says("ruby"); result.Stdout != "" {
		t.Errorf("a failed render printed:\n%s", result.Stdout)
	}
}
