package plan

import (
	"cmp"
	"slices"

	"github.com/rollwatch/rollwatch/internal/builtin"
	"github.com/rollwatch/rollwatch/internal/tree"
	"github.com/rollwatch/rollwatch/pkg/kube"
	"github.com/rollwatch/rollwatch/pkg/manifest"
	"github.com/rollwatch/rollwatch/pkg/resources"
)

// neededBy returns what the hooks of some stages cannot run without.
func (b *builder) neededBy(hooks []Stage) map[manifest.ID]bool {
	return b.needsOf(slices.Collect(StepsOf(hooks)))
}

// needsOf follows references from some hooks through the ordinary objects: from
// a pod to its account, say, and from there to the bindings and their roles.
func (b *builder) needsOf(hooks []*Step) map[manifest.ID]bool {
	if len(hooks) == 0 {
		return nil
	}
	bindings := slices.DeleteFunc(slices.Clone(b.ordinary), func(step *Step) bool { return !isBinding(step.Resource) })
	needed := map[manifest.ID]bool{}
	var queue []manifest.ID
	for _, hook := range hooks {
		queue = append(queue, hook.prerequisites()...)
	}
	for ; len(queue) > 0; queue = queue[1:] {
		id := queue[0]
		if needed[id] {
			continue
		}
		needed[id] = true
		if step := b.byID[id]; step != nil {
			queue = append(queue, step.prerequisites()...)
		}
		for _, binding := range bindings {
			if binding.binds(id) {
				queue = append(queue, binding.ID())
			}
		}
	}
	return needed
}

// prerequisites returns the objects that this one names, and is of no use without.
func (i Item) prerequisites() []manifest.ID {
	switch {
	case isBinding(i.Resource):
		return []manifest.ID{i.role()}
	case i.Resource == kube.Claims:
		return []manifest.ID{
			manifest.IDOf(builtin.StorageClass, "", tree.TextAt(i.Body(), "spec", "storageClassName")),
			manifest.IDOf(builtin.Volume, "", tree.TextAt(i.Body(), "spec", "volumeName")),
		}
	case i.Resource == kube.ServiceAccounts:
		var secrets []manifest.ID
		for _, secret := range tree.MapsAt(i.Body(), "imagePullSecrets") {
			secrets = append(secrets, manifest.IDOf(builtin.Secret, i.GetNamespace(), tree.TextAt(secret, "name")))
		}
		return secrets
	}
	return i.uses()
}

// binds says whether a binding has a ServiceAccount as a subject, in any of RBAC's spellings.
func (i Item) binds(account manifest.ID) bool {
	if account.GroupKind() != builtin.ServiceAccount {
		return false
	}
	return slices.ContainsFunc(tree.MapsAt(i.Body(), "subjects"), func(subject tree.Map) bool {
		switch name := tree.TextAt(subject, "name"); tree.TextAt(subject, "kind") {
		case "User":
			return name == "system:serviceaccount:"+account.Namespace+":"+account.Name
		case "Group":
			return name == "system:serviceaccounts:"+account.Namespace
		default:
			return name == account.Name && cmp.Or(tree.TextAt(subject, "namespace"), i.GetNamespace()) == account.Namespace
		}
	})
}

// uses returns what the object's pods refer to.
func (i Item) uses() []manifest.ID {
	spec, ok := resources.PodSpec(i.Resource.GroupKind(), i.Body())
	if !ok {
		return nil
	}
	return resources.Uses(i.GetNamespace(), spec)
}

// role returns the role that a binding grants.
func (i Item) role() manifest.ID {
	id := manifest.ID{Group: builtin.RBACGroup, Kind: tree.TextAt(i.Body(), "roleRef", "kind"), Name: tree.TextAt(i.Body(), "roleRef", "name")}
	if id.Kind == "Role" {
		id.Namespace = i.GetNamespace()
	}
	return id
}
