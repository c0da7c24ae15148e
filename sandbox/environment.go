package sandbox

import (
	"fmt"
	"os"
)

// baseEnv is what every command in a workspace starts from.
func baseEnv(path, home, tmp string) []string {
	return []string{"PATH=" + path, "HOME=" + home, "TMPDIR=" + tmp, "LANG=C.UTF-8"}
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

// withUserPrograms puts the folder where recipes install package managers first
// in a search path.
func withUserPrograms(home, searchPath string) string {
	return fmt.Sprintf("%s/.local/bin:%s", home, searchPath)
}
