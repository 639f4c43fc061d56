package sandbox

import (
	"encoding/binary"
	"testing"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

func TestSeccompFilterDeniesSocketsThatNoNamespaceIsolates(t *testing.T) {
	for _, c := range []struct {
		number, family, socketType       uint32
		expectedOnOld, expectedOnCurrent bool
	}{
		{unix.SYS_READ, 0, 0, true, true},
		{unix.SYS_SOCKET, unix.AF_INET, unix.SOCK_STREAM, true, true},
		{unix.SYS_SOCKET, unix.AF_UNIX, unix.SOCK_STREAM, false, true},
		{unix.SYS_SOCKET, unix.AF_VSOCK, unix.SOCK_STREAM, false, false},
		{unix.SYS_SOCKETPAIR, unix.AF_UNIX, unix.SOCK_STREAM | unix.SOCK_CLOEXEC, true, true},
		{unix.SYS_SOCKETPAIR, unix.AF_UNIX, unix.SOCK_DGRAM, false, true},
		{unix.SYS_IO_URING_SETUP, 0, 0, false, false},
		{unix.SYS_KEYCTL, 0, 0, false, false},
		{unix.SYS_SOCKET | x32SyscallBit, unix.AF_INET, 0, false, false},
	} {
		// The virtual machine loads big-endian words.
		data, err := binary.Append(nil, binary.BigEndian,
			[]uint32{c.number, getAuditArchitecture(), 0, 0, c.family, 0, c.socketType, 0})
		requireNoError(t, err)
		for allowsUnixSockets, expected := range map[bool]bool{false: c.expectedOnOld, true: c.expectedOnCurrent} {
			machine, err := bpf.NewVM(buildSeccompFilter(allowsUnixSockets))
			requireNoError(t, err)
			if action, _ := machine.Run(data); (action == actionAllow) != expected {
				t.Errorf("%+v, allowsUnixSockets %t: got the action %#x", c, allowsUnixSockets, action)
			}
		}
	}
}
