package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/mcp-referee/mcp-referee/audit/build"
	"github.com/mcp-referee/mcp-referee/sandbox"
)

// sandboxFlags are the settings of every command that runs a repository's code.
type sandboxFlags struct {
	Sandbox             string   `enum:"auto,docker,bubblewrap,none" default:"auto" env:"REFEREE_SANDBOX" help:"Where a checkout's code runs: auto (Docker, else bubblewrap), docker, bubblewrap or, except for serve, none."`
	DockerHost          string   `placeholder:"URL" env:"DOCKER_HOST" help:"The Docker engine; the default socket unless set."`
	DockerRuntime       string   `placeholder:"NAME" env:"REFEREE_DOCKER_RUNTIME" help:"One of the engine's runtimes, such as runsc for gVisor."`
	Images              []string `placeholder:"RUNTIME=IMAGE" env:"REFEREE_IMAGES" help:"Images to use instead of the default ones, as in node=example/node:{version}."`
	CABundle            string   `name:"ca-bundle" type:"existingfile" placeholder:"FILE" env:"REFEREE_CA_BUNDLE" help:"Certificates to trust beside the host's."`
	Registries          []string `placeholder:"HOST" env:"REFEREE_REGISTRIES" help:"More hosts that an install may reach."`
	Mirrors             []string `placeholder:"KIND=URL" env:"REFEREE_MIRRORS" help:"Registries to use instead of the host's, for npm, pypi or go."`
	RegistryCredentials string   `type:"existingfile" placeholder:"FILE" env:"REFEREE_REGISTRY_CREDENTIALS" help:"A netrc file with logins for private registries."`
	LimitMemory         uint32   `placeholder:"MIB" env:"REFEREE_LIMIT_MEMORY" help:"Memory for each command; 2048 by default."`
	LimitDisk           uint32   `placeholder:"MIB" env:"REFEREE_LIMIT_DISK" help:"Disk for each checkout; 4096 by default."`
	LimitProcesses      uint16   `placeholder:"N" env:"REFEREE_LIMIT_PROCESSES" help:"Processes and threads for each command; 512 by default."`
	LimitCPUs           float64  `name:"limit-cpus" placeholder:"N" env:"REFEREE_LIMIT_CPUS" help:"CPUs for each command; 2 by default."`
}

// runner makes the sandbox, with its workspaces in dir or, if that is empty, the temporary folder.
func (f sandboxFlags) runner(ctx context.Context, dir string) (*sandbox.Runner, error) {
	return sandbox.New(ctx, sandbox.Options{
		Backend: sandbox.Backend(f.Sandbox), Dir: dir, CABundle: f.CABundle,
		Registries: f.Registries, Mirrors: f.Mirrors, CredentialsFile: f.RegistryCredentials,
		DockerHost: f.DockerHost, DockerRuntime: f.DockerRuntime, Images: f.Images,
		Limits: sandbox.Limits{
			MemoryBytes: int64(f.LimitMemory) << 20, DiskBytes: int64(f.LimitDisk) << 20,
			Processes: int(f.LimitProcesses), CPUs: f.LimitCPUs,
		},
	})
}

// confinedRunner is runner for a stranger's code, which never runs without a sandbox.
func (f sandboxFlags) confinedRunner(ctx context.Context, dir string) (*sandbox.Runner, error) {
	if sandbox.Backend(f.Sandbox) == sandbox.None {
		return nil, errors.New("the App runs pull requests only in a sandbox; set REFEREE_SANDBOX to auto, docker or bubblewrap")
	}
	return f.runner(ctx, dir)
}

// withBlame says of a full disk, a missing language or a registry that is down that it is no fault of the server's.
func withBlame(err error) error {
	stopped := func(title, cure string) error {
		return &stoppedError{title, fmt.Errorf("%w\nThat is no fault of the server's. %s", err, cure)}
	}
	if _, down := errors.AsType[*sandbox.RegistryError](err); down {
		return stopped("A package registry is down", "Try again once this host can download from that registry")
	}
	if _, missing := errors.AsType[*build.ToolchainError](err); missing {
		return stopped("The host lacks the server's language", "Install that, or use --sandbox docker")
	}
	if err = sandbox.WithDiskFull(err); errors.Is(err, sandbox.ErrHostDiskFull) {
		return stopped("The host's disk is full", "Make room and try again; TMPDIR says where checkouts are built")
	}
	return err
}
