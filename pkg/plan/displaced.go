package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/rollwatch/rollwatch/pkg/kube"
)

var handlers = []string{"exec", "httpGet", "tcpSocket", "grpc", "sleep"}

// alternatives returns the fields of a live part of a pod spec of which only one may be set.
func alternatives(part string, live tree) []string {
	switch part {
	case "env":
		return []string{"value", "valueFrom"}
	case "livenessProbe", "readinessProbe", "startupProbe", "postStart", "preStop":
		return handlers
	case "volumes", "valueFrom":
		return slices.Collect(maps.Keys(without(live, "name")))
	}
	return nil
}

// displaced returns the live fields that cannot stand beside the body's, whoever
// owns them. An apply would merge the two into an invalid object.
func (s *Step) displaced(live tree) fieldSet {
	if s.Resource == kube.Services {
		ports := displacedPorts("port", treesAt(s.Body(), "spec", "ports"), treesAt(live, "spec", "ports"))
		return fieldSet(nil).put("f:spec", fieldSet(nil).put("f:ports", ports))
	}
	if !runsPods(s.Resource) {
		return nil
	}
	found := displacedIn("", s.Body(), live)
	if block := s.unusedRollingUpdate(); block != nil && at(live, block...) != nil {
		all := fieldAt(block...)
		all.add(found)
		return all
	}
	return found
}

func displacedIn(part string, body, live tree) (found fieldSet) {
	if body == nil || live == nil {
		return nil
	}
	choices := alternatives(part, live)
	chosen := slices.ContainsFunc(alternatives(part, body), func(name string) bool { return body[name] != nil })
	for name := range live {
		if _, wanted := body[name]; chosen && !wanted && slices.Contains(choices, name) {
			found = found.put("f:"+name, fieldSet{})
			continue
		}
		found = found.put("f:"+name, displacedIn(name, treeAt(body, name), treeAt(live, name)))
		if slices.Contains([]string{"containers", "initContainers", "env", "volumes"}, name) {
			found = found.put("f:"+name, displacedInList(name, treesAt(body, name), treesAt(live, name)))
		}
		if name == "ports" {
			found = found.put("f:ports", displacedPorts("containerPort", treesAt(body, name), treesAt(live, name)))
		}
	}
	return found
}

func displacedInList(part string, body, live []tree) (found fieldSet) {
	for _, item := range body {
		name := textAt(item, "name")
		if i := slices.IndexFunc(live, func(other tree) bool { return textAt(other, "name") == name }); i >= 0 {
			found = found.put(`k:{"name":`+strconv.Quote(name)+`}`, displacedIn(part, item, live[i]))
		}
	}
	return found
}

// displacedPorts finds live ports that have the name of one of the body's under
// another number. Ports merge by number, and two may not share a name.
func displacedPorts(number string, body, live []tree) (found fieldSet) {
	key := func(port tree) string {
		return fmt.Sprintf(`k:{%q:%v,"protocol":%q}`, number, port[number], cmp.Or(textAt(port, "protocol"), "TCP"))
	}
	for _, port := range live {
		name := textAt(port, "name")
		named := slices.ContainsFunc(body, func(ours tree) bool { return textAt(ours, "name") == name })
		wanted := slices.ContainsFunc(body, func(ours tree) bool { return key(ours) == key(port) })
		// A container may have any number of ports without a name; a Service only one.
		if named && !wanted && (name != "" || number == "port") {
			found = found.put(key(port), fieldSet{})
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
	wanted := treeAt(s.Body(), "spec", strategy)
	if kind := textAt(wanted, "type"); kind == "" || kind == "RollingUpdate" || wanted["rollingUpdate"] != nil {
		return nil
	}
	return []string{"spec", strategy, "rollingUpdate"}
}
