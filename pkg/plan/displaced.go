package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/rollwatch/rollwatch/internal/fieldset"
	"github.com/rollwatch/rollwatch/internal/tree"
	"github.com/rollwatch/rollwatch/pkg/kube"
)

var handlers = []string{"exec", "httpGet", "tcpSocket", "grpc", "sleep"}

// alternatives returns the fields of a live part of a pod spec of which only one may be set.
func alternatives(part string, live tree.Map) []string {
	switch part {
	case "env":
		return []string{"value", "valueFrom"}
	case "livenessProbe", "readinessProbe", "startupProbe", "postStart", "preStop":
		return handlers
	case "volumes", "valueFrom":
		return slices.Collect(maps.Keys(tree.Without(live, "name")))
	}
	return nil
}

// displaced returns the live fields that cannot stand beside the body's, whoever
// owns them. An apply would merge the two into an invalid object.
func (s *Step) displaced(live tree.Map) fieldset.Set {
	if s.Resource == kube.Services {
		ports := displacedPorts("port", tree.MapsAt(s.Body(), "spec", "ports"), tree.MapsAt(live, "spec", "ports"))
		return fieldset.Set(nil).Put("f:spec", fieldset.Set(nil).Put("f:ports", ports))
	}
	if !runsPods(s.Resource) {
		return nil
	}
	found := displacedIn("", s.Body(), live)
	if block := s.unusedRollingUpdate(); block != nil && tree.At(live, block...) != nil {
		all := fieldset.Field(block...)
		all.Add(found)
		return all
	}
	return found
}

func displacedIn(part string, body, live tree.Map) (found fieldset.Set) {
	if body == nil || live == nil {
		return nil
	}
	choices := alternatives(part, live)
	chosen := slices.ContainsFunc(alternatives(part, body), func(name string) bool { return body[name] != nil })
	for name := range live {
		if _, wanted := body[name]; chosen && !wanted && slices.Contains(choices, name) {
			found = found.Put("f:"+name, fieldset.Set{})
			continue
		}
		found = found.Put("f:"+name, displacedIn(name, tree.MapAt(body, name), tree.MapAt(live, name)))
		if slices.Contains([]string{"containers", "initContainers", "env", "volumes"}, name) {
			found = found.Put("f:"+name, displacedInList(name, tree.MapsAt(body, name), tree.MapsAt(live, name)))
		}
		if name == "ports" {
			found = found.Put("f:ports", displacedPorts("containerPort", tree.MapsAt(body, name), tree.MapsAt(live, name)))
		}
	}
	return found
}

func displacedInList(part string, body, live []tree.Map) (found fieldset.Set) {
	for _, item := range body {
		name := tree.TextAt(item, "name")
		if i := slices.IndexFunc(live, func(other tree.Map) bool { return tree.TextAt(other, "name") == name }); i >= 0 {
			found = found.Put(`k:{"name":`+strconv.Quote(name)+`}`, displacedIn(part, item, live[i]))
		}
	}
	return found
}

// displacedPorts finds live ports that have the name of one of the body's under
// another number. Ports merge by number, and two may not share a name.
func displacedPorts(number string, body, live []tree.Map) (found fieldset.Set) {
	key := func(port tree.Map) string {
		return fmt.Sprintf(`k:{%q:%v,"protocol":%q}`, number, port[number], cmp.Or(tree.TextAt(port, "protocol"), "TCP"))
	}
	for _, port := range live {
		name := tree.TextAt(port, "name")
		named := slices.ContainsFunc(body, func(ours tree.Map) bool { return tree.TextAt(ours, "name") == name })
		wanted := slices.ContainsFunc(body, func(ours tree.Map) bool { return key(ours) == key(port) })
		// A container may have any number of ports without a name; a Service only one.
		if named && !wanted && (name != "" || number == "port") {
			found = found.Put(key(port), fieldset.Set{})
		}
	}
	return found
}

// unusedRollingUpdate returns the path of the block that the server defaults
// under RollingUpdate and forbids otherwise, if the body asks for another strategy.
func (s *Step) unusedRollingUpdate() []string {
	strategy := "updateStrategy"
	if s.Resource == kube.Deployments {
		strategy = "strategy"
	} else if s.Resource != kube.StatefulSets {
		return nil
	}
	wanted := tree.MapAt(s.Body(), "spec", strategy)
	if kind := tree.TextAt(wanted, "type"); kind == "" || kind == "RollingUpdate" || wanted["rollingUpdate"] != nil {
		return nil
	}
	return []string{"spec", strategy, "rollingUpdate"}
}
