package sandbox

import (
	"bytes"
	"cmp"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/pavlo-v-chernykh/keystore-go/v4"

	"github.com/mcp-referee/mcp-referee/sandbox/internal/egress"
)

// The files that package clients are given. A command finds each at some prefix plus its name.
const (
	caBundleName   = "ca-bundle.pem"
	authorityName  = "authority.crt"
	trustStoreName = "truststore.jks"
	wgetrcName     = "wgetrc"
	// trustStorePassword is Java's default. It guards nothing, as the store has no key.
	trustStorePassword = "changeit"
)

// clientFilesName is their folder in a workspace's, on this host.
const clientFilesName = "clients"

// clientFiles returns the content of those files, by name.
func (a *registryAccess) clientFiles(prefix string) map[string][]byte {
	return map[string][]byte{
		caBundleName: a.caBundle, authorityName: a.authority.PEM, trustStoreName: a.trustStore,
		wgetrcName: []byte("ca_certificate = " + prefix + caBundleName + "\n"),
	}
}

// writePublicFolder makes a folder of files that anyone can read, whatever the umask.
func writePublicFolder(dir string, files map[string][]byte) error {
	err := cmp.Or(os.Mkdir(dir, 0o755), os.Chmod(dir, 0o755))
	for name, content := range files {
		err = cmp.Or(err, writePublicFile(filepath.Join(dir, name), content))
	}
	return err
}

func writePublicFile(path string, content []byte) error {
	return cmp.Or(os.WriteFile(path, content, 0o644), os.Chmod(path, 0o644))
}

// javaTrustStore holds the bundle in a form that Java reads, which PEM is not.
func javaTrustStore(bundle []byte) ([]byte, error) {
	store := keystore.New()
	for block, rest := pem.Decode(bundle); block != nil; block, rest = pem.Decode(rest) {
		entry := keystore.TrustedCertificateEntry{CreationTime: time.Now(), Certificate: keystore.Certificate{Type: "X.509", Content: block.Bytes}}
		if err := store.SetTrustedCertificateEntry(strconv.Itoa(len(rest)), entry); err != nil {
			return nil, err
		}
	}
	var file bytes.Buffer
	err := store.Store(&file, []byte(trustStorePassword))
	return file.Bytes(), err
}

// clientEnv points package clients at the registries and at the files under
// prefix. The caller adds the usual proxy variables.
func (a *registryAccess) clientEnv(prefix string) []string {
	env := append(a.clients().Env(), a.yarnProxyEnv()...)
	for _, name := range []string{
		"SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "PIP_CERT", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "CARGO_HTTP_CAINFO", "DENO_CERT",
	} {
		env = append(env, name+"="+prefix+caBundleName)
	}
	// Dockerfiles set JAVA_TOOL_OPTIONS and MAVEN_OPTS themselves, and their ENV would win.
	return append(env, "WGETRC="+prefix+wgetrcName, "_JAVA_OPTIONS="+a.javaOptions(prefix))
}

// javaOptions reach Maven, Gradle, their wrappers and their daemons, which all
// ignore the usual variables.
func (a *registryAccess) javaOptions(prefix string) string {
	store := prefix + trustStoreName
	if strings.Contains(store, " ") {
		store = `"` + store + `"`
	}
	options := []string{"-Djavax.net.ssl.trustStore=" + store, "-Djavax.net.ssl.trustStoreType=JKS", "-Djavax.net.ssl.trustStorePassword=" + trustStorePassword}
	if a.proxied {
		host, port, _ := net.SplitHostPort(egress.GuestAddress)
		options = append(options,
			"-Dhttp.proxyHost="+host, "-Dhttp.proxyPort="+port, "-Dhttps.proxyHost="+host, "-Dhttps.proxyPort="+port,
			"-Dhttp.nonProxyHosts=", // or a mirror on the host's loopback is sought on the sandbox's
			// Maven 3.9 and 4 read the above only if they are told to.
			"-Daether.connector.http.useSystemProperties=true", "-Daether.transport.apache.useSystemProperties=true")
	}
	return strings.Join(options, " ")
}

// yarnProxyEnv is for yarn 2 and later, which ignore the usual variables.
func (a *registryAccess) yarnProxyEnv() []string {
	var env []string
	for _, names := range [][2]string{{"HTTPS_PROXY", "https_proxy"}, {"HTTP_PROXY", "http_proxy"}} {
		proxy := cmp.Or(os.Getenv(names[0]), os.Getenv(names[1]))
		if a.proxied {
			proxy = "http://" + egress.GuestAddress
		}
		if proxy != "" {
			env = append(env, "YARN_"+names[0]+"="+proxy)
		}
	}
	return env
}

// baseEnv is what every command in a workspace starts from. Its search path begins where recipes install package managers.
func baseEnv(path, home, tmp string) []string {
	return []string{"PATH=" + home + "/.local/bin:" + path, "HOME=" + home, "TMPDIR=" + tmp, "LANG=C.UTF-8"}
}

// hostProxyEnv is for commands that use the host's network directly.
func hostProxyEnv() []string {
	var env []string
	for _, name := range []string{"HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "NO_PROXY", "no_proxy"} {
		if value := os.Getenv(name); value != "" {
			env = append(env, name+"="+value)
		}
	}
	return env
}
