//go:build cgo

package seal

/*
#include <stdint.h>

// As in <sandbox.h>, which marks these as deprecated, and which not every cross compiler has.
extern const char kSBXProfilePureComputation[];
int sandbox_init(const char *profile, uint64_t flags, char **error);

static int enter(void) {
	const uint64_t named = 1;
	char *error;
	return sandbox_init(kSBXProfilePureComputation, named, &error);
}
*/
import "C"

import "errors"

const descriptors = "/dev/fd"

func restrict() error {
	if C.enter() != 0 {
		return errors.New("macOS refused its sandbox, as it does inside another")
	}
	return nil
}
