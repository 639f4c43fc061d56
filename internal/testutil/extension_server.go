package testutil

import (
	"fmt"
	"testing"
)

// WithExtensionServer returns a value for --with: a modern server called name that has tasks, an app and skills.
func WithExtensionServer(t testing.TB, name string) string {
	t.Helper()
	return fmt.Sprintf("%s='%s' %s", name, Build(t, "./internal/testutil/extensionserver"), name)
}
