package mask_test

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/rollwatch/rollwatch/pkg/report/internal/mask"
)

func masked(value, text string) string {
	var set mask.Set
	set.Add(value)
	return set.Mask(text)
}

func TestCredentialsWithinAValue(t *testing.T) {
	auth := base64.StdEncoding.EncodeToString([]byte("robot:swordfish"))
	for value, parts := range map[string][]string{
		"postgres://u:swordfish@db/app":                             {"swordfish"},
		"redis://:p%40ss%2Fword@cache":                              {"p%40ss%2Fword", "p@ss/word"},
		"amqp://u:p@ssword@one,amqp://u:swordfish@two":              {"p@ssword", "swordfish"},
		"app:swordfish@tcp(db:3306)/app":                            {"swordfish"},
		"https://h/x?a=1&access_token=sword%2Bfish&sig=marlin":      {"sword%2Bfish", "sword+fish", "marlin"},
		"https://hooks.example.com/T01/x7Kq2mZp9Lw4Rt8v":            {"x7Kq2mZp9Lw4Rt8v"},
		"HOST=db\nDB_PASS=swordfish\nexport PGPASSWORD='a b''c d'":  {"swordfish", "a b'c d"},
		"SECRET_KEY_BASE=swordfish\r\nOTHER=9f86d081884c7d659a2f\r": {"swordfish", "9f86d081884c7d659a2f"},
		"db:\n  password: sword fish # old\n  routing_key: r0ut3s":  {"sword fish", "r0ut3s"},
		"Server=db;Password=sword fish;Pwd={mar;lin};User Id=app":   {"sword fish", "mar;lin"},
		"host=db password=swordfish sslmode=require":                {"swordfish"},
		"Authorization: Bearer swordfish":                           {"swordfish"},
		"<password>swordfish</password>":                            {"swordfish"},
		`{"a":{"apiKey":"sword\"fish","tokens":["marlin"]}}`:        {`sword"fish`, `sword\"fish`, "marlin"},
		`{"pin":493817,"config":"{\"token\":\"swordfish\"}"}`:       {"493817", "swordfish"},
		`{"auths":{"r.example.com":{"auth":"` + auth + `"}}}`:       {auth, "robot:swordfish", "swordfish"},
	} {
		for _, part := range parts {
			if got := masked(value, "got "+part+" here"); got != "got *** here" {
				t.Errorf("with the value %q: %q", value, got)
			}
		}
	}
}

func TestOrdinaryWordsOfAConfigurationStay(t *testing.T) {
	const report = "production localhost smtp.example.com:587 alertmanager team-payments KubePodCrashLooping /etc/smtp/password " +
		"db-credentials app.kubernetes.io/name ip-10-0-1-23.eu-west-1.compute.internal https://kubernetes.default.svc Bearer orders"
	for _, value := range []string{
		"global:\n  smtp_smarthost: smtp.example.com:587\n  smtp_auth_username: alertmanager\n  smtp_auth_password_file: /etc/smtp/password\n" +
			"route:\n  receiver: team-payments\n  match: {alertname: KubePodCrashLooping, env: production}\n  authorization:\n    type: Bearer",
		"existingSecret: db-credentials\nsecretName: db-credentials\nkey: app.kubernetes.io/name\nAuthorization: Bearer swordfish",
		`{"server":"https://kubernetes.default.svc","name":"team-payments","node":"ip-10-0-1-23.eu-west-1.compute.internal"}`,
		"postgres://alertmanager:swordfish@localhost/orders?application_name=team-payments",
	} {
		if got := masked(value, report); got != report {
			t.Errorf("with the value %q: %q", value, got)
		}
	}
}

func TestAlteredValues(t *testing.T) {
	for _, c := range []struct{ value, text, want string }{
		{"two  spaces\tpw", "got two spaces pw", "got ***"},
		{`two  "spaces"`, `got "two \"spaces\""`, `got "***"`},
		{"swordfish..", "got swordfish.", "got ***."},
		{"swordfish", "Swordfish is wrong", "*** is wrong"},
		{"swordfish", "Swordf…", "***…"},
		{"swordfish", "a… sword… swordfi…; swordfish", "a… ***… ***…; ***"},
		{"swordfish", "a sword, a swordsman…", "a sword, a swordsman…"},
		{"two  spaces pw", "got two spaces p…", "got ***…"},
	} {
		if got := masked(c.value, c.text); got != c.want {
			t.Errorf("%q in %q: got %q, want %q", c.value, c.text, got, c.want)
		}
	}
}

func TestALargeFileOnOneLine(t *testing.T) {
	if got := masked(strings.Repeat("host=db.example.com;", 20000)+"password=swordfish", "db.example.com swordfish"); got != "db.example.com ***" {
		t.Errorf("got %q", got)
	}
}
