// Package seccomp builds the sandbox's system call filter. It refuses the parts
// of the kernel that builds and servers do without and that exploits favour.
package seccomp
