package sandbox

import (
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// ContextName names the only context, cluster and user of a sandbox kubeconfig.
const ContextName = "sandbox"

// Access is a way into a cluster. Change a copy to go through a proxy or to be another user.
type Access struct {
	Server    string
	CA        []byte
	Token     string
	Namespace string
}

// RESTConfig configures a client that has no rate limit and prints no warnings.
func (a Access) RESTConfig() *rest.Config {
	return &rest.Config{
		Host:            a.Server,
		BearerToken:     a.Token,
		TLSClientConfig: rest.TLSClientConfig{CAData: a.CA},
		QPS:             -1,
		WarningHandler:  rest.NoWarnings{},
	}
}

// ProtobufConfig is RESTConfig with the cheaper encoding that built-in kinds have.
func (a Access) ProtobufConfig() *rest.Config {
	config := a.RESTConfig()
	config.ContentType = runtime.ContentTypeProtobuf
	config.DisableCompression = true
	return config
}

// Kubeconfig returns the access as a kubeconfig.
func (a Access) Kubeconfig() clientcmdapi.Config {
	return clientcmdapi.Config{
		CurrentContext: ContextName,
		Clusters:       map[string]*clientcmdapi.Cluster{ContextName: {Server: a.Server, CertificateAuthorityData: a.CA}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{ContextName: {Token: a.Token}},
		Contexts:       map[string]*clientcmdapi.Context{ContextName: {Cluster: ContextName, AuthInfo: ContextName, Namespace: a.Namespace}},
	}
}

// WriteKubeconfig writes the kubeconfig to path.
func (a Access) WriteKubeconfig(path string) error {
	return clientcmd.WriteToFile(a.Kubeconfig(), path)
}
