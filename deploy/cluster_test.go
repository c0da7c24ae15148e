package deploy

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// cluster is a real API server on loopback. It has no nodes, so it runs nothing.
type cluster struct {
	*testing.T
	kubeconfig string
}

func freePort(t *testing.T) int {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}

// background runs a server until the test ends, and shows its log if that fails.
func background(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	var log strings.Builder
	cmd.Stdout, cmd.Stderr = &log, &log
	must(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill() // It may have ended.
		_ = cmd.Wait()
		if t.Failed() {
			t.Logf("%s ended its log with:\n%s", cmd.Path, log.String()[max(0, log.Len()-1000):])
		}
	})
}

func startCluster(t *testing.T) cluster {
	t.Helper()
	if testing.Short() {
		t.Skip("-short leaves out the API server")
	}
	need(t, "etcd", "kube-apiserver", "kubectl")
	dir, token := t.TempDir(), rand.Text()
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	must(t, err)
	keyFile := write(t, dir, "key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})))

	etcd := fmt.Sprint("http://127.0.0.1:", freePort(t))
	background(t, command("etcd", "--data-dir", filepath.Join(dir, "etcd"), "--listen-client-urls", etcd, "--advertise-client-urls", etcd,
		"--listen-peer-urls=http://127.0.0.1:0"))
	port := fmt.Sprint(freePort(t))
	background(t, command("kube-apiserver", "--etcd-servers", etcd, "--cert-dir", dir, "--secure-port", port,
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.0.0.0/24",
		"--service-account-key-file", keyFile, "--service-account-signing-key-file", keyFile, "--service-account-issuer=https://localhost",
		"--token-auth-file", write(t, dir, "tokens.csv", token+",admin,1,system:masters\n"), "--allow-privileged"))

	c := cluster{t, write(t, dir, "kubeconfig", fmt.Sprintf(`{"apiVersion": "v1", "kind": "Config", "current-context": "test",
		"clusters": [{"name": "test", "cluster": {"server": "https://127.0.0.1:%s", "certificate-authority": "apiserver.crt"}}],
		"users": [{"name": "test", "user": {"token": %q}}],
		"contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}]}`, port, token))}
	for deadline := time.Now().Add(3 * time.Minute); c.client("kubectl", "get", "--raw=/readyz").Run() != nil; time.Sleep(time.Second) {
		if time.Now().After(deadline) {
			t.Fatal("the API server did not get ready")
		}
	}
	return c
}

func (c cluster) client(program string, args ...string) *exec.Cmd {
	return command(program, append([]string{"--kubeconfig", c.kubeconfig}, args...)...)
}

// apply gives the server's answers and warnings.
func (c cluster) apply(manifests string, flags ...string) (string, error) {
	cmd := c.client("kubectl", append([]string{"apply", "--server-side", "--validate=strict", "--filename=-"}, flags...)...)
	cmd.Stdin = strings.NewReader(manifests)
	output, err := cmd.CombinedOutput()
	return string(output), err
}
