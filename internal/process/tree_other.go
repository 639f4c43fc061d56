//go:build unix && !linux

package process

import "os"

// These systems provide only the process group.

func killGroupOnExit(int) (closeExitPipe func()) { return func() {} }

func awaitExit(int) bool { return false }

func findDescendants(int) []*os.Process { return nil }
