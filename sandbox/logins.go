package sandbox

// RegistryPasswords lists the secrets of the registry logins, for the caller to
// mask. No command is given one, but a registry may repeat it in an answer.
func (r *Runner) RegistryPasswords() []string {
	if r == nil {
		return nil
	}
	return r.registries.logins.Passwords()
}
