package sandbox

import (
	"runtime"
	"unsafe"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

const (
	// Offsets in struct seccomp_data. Those of the arguments assume a little-endian architecture.
	numberOffset, architectureOffset, firstArgumentOffset, secondArgumentOffset = 0, 4, 16, 24

	x32SyscallBit  = 0x40000000
	socketTypeMask = 0xf

	actionAllow = unix.SECCOMP_RET_ALLOW
	actionDeny  = unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)
)

// getAuditArchitecture returns the kernel's identifier of this architecture, or 0 if the filter does not support it.
func getAuditArchitecture() uint32 {
	return map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}[runtime.GOARCH]
}

// buildSeccompFilter returns a filter that denies what no namespace isolates: the kernel's keyrings, socket families
// such as AF_VSOCK, and io_uring, which can create sockets. Unless allowsUnixSockets is set, it also denies every Unix
// socket that could connect to a path, such as that of D-Bus or Docker.
func buildSeccompFilter(allowsUnixSockets bool) []bpf.Instruction {
	var filter []bpf.Instruction
	load := func(offset uint32) { filter = append(filter, bpf.LoadAbsolute{Off: offset, Size: 4}) }
	returnIf := func(condition bpf.JumpTest, value, action uint32) {
		filter = append(filter, bpf.JumpIf{Cond: condition, Val: value, SkipFalse: 1}, bpf.RetConstant{Val: action})
	}
	load(architectureOffset)
	returnIf(bpf.JumpNotEqual, getAuditArchitecture(), actionDeny)
	load(numberOffset)
	returnIf(bpf.JumpGreaterOrEqual, x32SyscallBit, actionDeny)
	for _, number := range []uint32{unix.SYS_IO_URING_SETUP, unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY} {
		returnIf(bpf.JumpEqual, number, actionDeny)
	}
	families := []uint32{unix.AF_INET, unix.AF_INET6, unix.AF_NETLINK}
	if allowsUnixSockets {
		families = append(families, unix.AF_UNIX)
	} else {
		// One end of a datagram pair can send to any path.
		const socketPairInstructionCount = 7
		filter = append(filter,
			bpf.JumpIf{Cond: bpf.JumpEqual, Val: unix.SYS_SOCKETPAIR, SkipFalse: socketPairInstructionCount})
		load(secondArgumentOffset)
		filter = append(filter, bpf.ALUOpConstant{Op: bpf.ALUOpAnd, Val: socketTypeMask})
		returnIf(bpf.JumpEqual, unix.SOCK_STREAM, actionAllow)
		returnIf(bpf.JumpEqual, unix.SOCK_SEQPACKET, actionAllow)
		filter = append(filter, bpf.RetConstant{Val: actionDeny})
	}
	returnIf(bpf.JumpNotEqual, unix.SYS_SOCKET, actionAllow)
	load(firstArgumentOffset)
	for _, family := range families {
		returnIf(bpf.JumpEqual, family, actionAllow)
	}
	return append(filter, bpf.RetConstant{Val: actionDeny})
}

// installSeccompFilter applies buildSeccompFilter to the calling thread.
func installSeccompFilter(allowsUnixSockets bool) error {
	assembled, err := bpf.Assemble(buildSeccompFilter(allowsUnixSockets))
	if err != nil {
		return err
	}
	instructions := make([]unix.SockFilter, len(assembled))
	for i, raw := range assembled {
		instructions[i] = unix.SockFilter{Code: raw.Op, Jt: raw.Jt, Jf: raw.Jf, K: raw.K}
	}
	program := unix.SockFprog{Len: uint16(len(instructions)), Filter: &instructions[0]}
	_, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return errno
	}
	return nil
}
