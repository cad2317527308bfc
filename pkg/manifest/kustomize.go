package manifest

import (
	"strings"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"
)

const kustomizationMessage = "this is a kustomization; build its directory with -k instead of -f"

func isKustomization(name string) bool {
	return name == "kustomization.yaml" || name == "kustomization.yml" || name == "Kustomization"
}

// kustomize builds dir. Lines in the result are those of `kubectl kustomize dir`.
func kustomize(dir string) (File, error) {
	options := krusty.MakeDefaultOptions()
	options.Reorder = krusty.ReorderOptionUnspecified
	resources, err := krusty.MakeKustomizer(options).Run(filesys.MakeFsOnDisk(), dir)
	if err != nil {
		return File{}, kustomizeProblem(dir, err)
	}
	data, err := resources.AsYaml()
	if err != nil {
		return File{}, kustomizeProblem(dir, err)
	}
	return File{Path: dir + " (kustomized)", Data: data}, nil
}

// kustomizeProblem cuts the message where kustomize starts to quote patches,
// objects or secret literals.
func kustomizeProblem(dir string, err error) Problem {
	message := err.Error()
	end := strings.IndexAny(message, "\n[{`")
	if alias := strings.Index(message, "unknown anchor"); alias >= 0 && (end < 0 || alias < end) {
		end = alias + len("unknown anchor")
	}
	if end >= 0 {
		message = strings.TrimRight(message[:end], " :") + " (the rest may quote a secret; `kubectl kustomize` shows it)"
	}
	return Problem{Source: Source{File: dir}, Message: "kustomize: " + message}
}
