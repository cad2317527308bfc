package sim

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// behaviour is the second element of an image name: sim/BEHAVIOUR/KEY-VALUE/...:TAG.
type behaviour string

const (
	healthy       behaviour = "ok"
	neverReady    behaviour = "unready"
	crashes       behaviour = "crash"
	outOfMemory   behaviour = "oom"
	exits         behaviour = "exit"
	firstPodsFail behaviour = "bad-pods"
	noExecutable  behaviour = "no-exec"
	runsAsRoot    behaviour = "root"
	tagMissing    behaviour = "missing"
	private       behaviour = "private"
	registryFlaky behaviour = "flaky-registry"
	registryBusy  behaviour = "busy-registry"
	registryDown  behaviour = "offline"
)

const (
	forever = time.Duration(math.MaxInt64)
	// shortRun is how long a healthy run-once container takes.
	shortRun = 100 * time.Millisecond
)

// script is what an image name asks for.
type script struct {
	behaviour behaviour
	after     time.Duration // from start to exit
	ready     time.Duration // from start to a passing probe
	backoff   time.Duration // between attempts at anything that failed
	pull      time.Duration // spent in ContainerCreating
	stop      time.Duration // from deletion to exit
	times     int           // failures before it works
	code      int
	lines     int
	until     string // the app label of pods whose readiness ends the crashes
}

var (
	repositoryPattern = regexp.MustCompile(`^([a-zA-Z0-9.-]+(:\d+)?/)?[a-z0-9][a-z0-9._/-]*$`)
	tagPattern        = regexp.MustCompile(`(:\w[\w.-]*)?(@\w+:[0-9a-f]+)?$`)
)

func repository(image string) string { return tagPattern.ReplaceAllString(image, "") }

// parseImage returns a usable script even with an error, which makes the image name invalid.
func parseImage(image string) (script, error) {
	s := script{behaviour: healthy, ready: 100 * time.Millisecond, backoff: time.Second, times: math.MaxInt}
	name := repository(image)
	if !repositoryPattern.MatchString(name) {
		if name != strings.ToLower(name) {
			return s, fmt.Errorf("invalid reference format: repository name (library/%s) must be lowercase", strings.TrimRight(name, ":"))
		}
		return s, errors.New("invalid reference format")
	}
	path, simulated := strings.CutPrefix(name, "sim/")
	if !simulated {
		return s, nil
	}
	parts := strings.Split(path, "/")
	s.behaviour, s.pull = behaviour(parts[0]), 20*time.Millisecond
	switch s.behaviour {
	case neverReady:
		s.ready = forever
	case crashes:
		s.code = 1
	case outOfMemory:
		s.code = 137
	case exits:
		s.after = shortRun
	case firstPodsFail:
		s.after, s.code, s.times = shortRun, 1, 1
	case registryFlaky:
		s.times = 1
	case healthy, noExecutable, runsAsRoot, tagMissing, private, registryBusy, registryDown:
	default:
		return s, fmt.Errorf("the sandbox has no behaviour %q", s.behaviour)
	}
	for _, parameter := range parts[1:] {
		if err := s.set(parameter); err != nil {
			return s, fmt.Errorf("sandbox parameter %q: %w", parameter, err)
		}
	}
	return s, nil
}

func (s *script) set(parameter string) (err error) {
	key, value, _ := strings.Cut(parameter, "-")
	durations := map[string]*time.Duration{"after": &s.after, "ready": &s.ready, "backoff": &s.backoff, "pull": &s.pull, "stop": &s.stop}
	numbers := map[string]*int{"times": &s.times, "code": &s.code, "lines": &s.lines}
	switch {
	case durations[key] != nil:
		*durations[key], err = time.ParseDuration(value)
	case numbers[key] != nil:
		*numbers[key], err = strconv.Atoi(value)
	case key == "until":
		s.until = value
	default:
		err = fmt.Errorf("unknown key %q", key)
	}
	// A zero back-off would spin.
	s.backoff = max(s.backoff, 10*time.Millisecond)
	return err
}

// pullError words a failed pull as containerd does. It is empty if this behaviour's pulls work.
func (s script) pullError(image string) string {
	prefix := fmt.Sprintf("failed to pull and unpack image %q: failed to resolve reference %q: ", image, image)
	url := "https://registry.test/v2/" + repository(image) + "/manifests/1"
	switch s.behaviour {
	case tagMissing:
		return "rpc error: code = NotFound desc = " + prefix + image + ": not found"
	case private:
		return prefix + "pull access denied, repository does not exist or may require authorization: server message: insufficient_scope: authorization failed"
	case registryFlaky:
		return prefix + "unexpected status from HEAD request to " + url + ": 503 Service Unavailable"
	case registryBusy:
		return prefix + "unexpected status from HEAD request to " + url + ": 429 Too Many Requests"
	case registryDown:
		return prefix + fmt.Sprintf("failed to do request: Head %q: dial tcp 127.0.0.1:443: connect: connection refused", url)
	default:
		return ""
	}
}
