package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"
)

func (a *app) addClusterFlags(root *cobra.Command) {
	flags := root.PersistentFlags()
	a.cluster.AddFlags(flags)
	flags.Lookup("namespace").Usage = "namespace of the release, and of objects that name none"
	flags.Lookup("request-timeout").Usage = "time after which one request is sent again (0 means 40s)"
	// These work as in kubectl, and would bury the flags that people look for.
	for _, name := range []string{
		"as-group", "as-uid", "as-user-extra", "certificate-authority", "client-certificate", "client-key", "cluster",
		"disable-compression", "insecure-skip-tls-verify", "server", "tls-server-name", "token", "user",
	} {
		_ = flags.MarkHidden(name) // fails only for a flag that cli-runtime has dropped
	}
	complete(root, "context", a.completeContexts)
	complete(root, "namespace", a.completeNamespaces)
}

// namespaceAndContext accepts krane's two positionals, or none.
func namespaceAndContext(cmd *cobra.Command, args []string) error {
	if len(args) == 0 || len(args) == 2 {
		return nil
	}
	return fmt.Errorf("%s takes either NAMESPACE and CONTEXT or no arguments, but got %q; files follow -f", cmd.Name(), args)
}

// usePositionals puts krane's NAMESPACE and CONTEXT in the place of the flags.
func (a *app) usePositionals(args []string) error {
	if len(args) == 0 {
		return nil
	}
	return errors.Join(setOnce(a.cluster.Namespace, args[0], "namespace"), setOnce(a.cluster.Context, args[1], "context"))
}

func setOnce(flag *string, value, name string) error {
	if value == "" {
		// An unset shell variable must not turn into whichever one is current.
		return fmt.Errorf("the %s is blank", name)
	}
	if *flag != "" && *flag != value {
		return fmt.Errorf("the %s is given as both %q and %q", name, *flag, value)
	}
	*flag = value
	return nil
}

// chooseCluster reads the kubeconfig, as kubectl does.
func (a *app) chooseCluster() error {
	// krane also separates the files with semicolons.
	if files := os.Getenv(clientcmd.RecommendedConfigPathEnvVar); strings.Contains(files, ";") {
		if err := os.Setenv(clientcmd.RecommendedConfigPathEnvVar, strings.ReplaceAll(files, ";", string(os.PathListSeparator))); err != nil {
			return err
		}
	}
	loader := a.cluster.ToRawKubeConfigLoader()
	raw, err := loader.RawConfig()
	if err != nil {
		return err
	}
	config, err := a.cluster.ToRESTConfig()
	if err != nil {
		return err
	}
	a.options.KubeContext = cmp.Or(*a.cluster.Context, raw.CurrentContext)
	if config.Host == clientcmd.ClusterDefaults.Server && *a.cluster.APIServer == "" && raw.Contexts[a.options.KubeContext] == nil {
		return errors.New("no cluster is chosen: set KUBECONFIG, or give --kubeconfig or --context")
	}
	config.UserAgent = "rollwatch/" + currentVersion()
	a.options.Config = config
	a.options.Namespace, _, err = loader.Namespace()
	return err
}
