package sandbox

import (
	"errors"
	"fmt"
	"os/exec"
	"runtime"
	"slices"

	"github.com/landlock-lsm/go-landlock/landlock"
	landlocksys "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

// startRestricted starts cmd from a thread that restricts itself first, and then exits. The other threads keep their
// capabilities for maintainMasks, and stay outside the Landlock domain, so cmd cannot trace them.
func startRestricted(cmd *exec.Cmd, l *layout) error {
	result := make(chan error)
	go func() {
		runtime.LockOSThread()
		err := restrictThread(l)
		if err == nil {
			err = cmd.Start()
		}
		result <- err
	}()
	return <-result
}

func restrictThread(l *layout) error {
	version, err := landlocksys.LandlockGetABIVersion()
	if err != nil {
		return fmt.Errorf("querying Landlock: %w", err)
	}
	// The namespaces and the seccomp filter enforce the rights that BestEffort drops on an older kernel.
	config := landlock.Config{HandledAccessFS: landlock.V11.HandledAccessFS, Scoped: landlock.V11.Scoped}.BestEffort()
	ruleset, _, err := config.NewRulesetFD(buildLandlockRules(l)...)
	if err != nil {
		return fmt.Errorf("creating the Landlock ruleset: %w", err)
	}
	defer unix.Close(ruleset)
	if err := dropCapabilities(); err != nil {
		return fmt.Errorf("dropping capabilities: %w", err)
	}
	if err := landlocksys.LandlockRestrictSelf(ruleset, 0); err != nil {
		return fmt.Errorf("applying the Landlock ruleset: %w", err)
	}
	if err := installSeccompFilter(version >= unixSocketLandlockABI); err != nil {
		return fmt.Errorf("installing the seccomp filter: %w", err)
	}
	return nil
}

func buildLandlockRules(l *layout) []landlock.Rule {
	rules := []landlock.Rule{
		landlock.RODirs("/proc"),
		landlock.RWFiles("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom").IgnoreIfMissing(),
	}
	for _, path := range l.Read {
		if isDirectory(path) {
			rules = append(rules, landlock.RODirs(path))
		} else {
			rules = append(rules, landlock.ROFiles(path))
		}
	}
	for _, path := range slices.Concat(l.Write, []string{l.Home, l.Temp, sharedMemoryDir}) {
		if isDirectory(path) {
			rules = append(rules, landlock.RWDirs(path).WithRefer().WithResolveUnix())
		} else {
			rules = append(rules, landlock.RWFiles(path).WithResolveUnix().IgnoreIfMissing())
		}
	}
	return rules
}

// dropCapabilities removes the thread's capabilities, and prevents execve from granting any, even to root.
func dropCapabilities() error {
	for capability := uintptr(0); ; capability++ {
		err := unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0)
		if errors.Is(err, unix.EINVAL) {
			break // past the last capability
		}
		if err != nil {
			return err
		}
	}
	var emptySets [2]unix.CapUserData
	if err := unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &emptySets[0]); err != nil {
		return err
	}
	return unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
}
