package substring

import (
	"encoding/binary"
	"unsafe"
)

// The inner loops check bounds once for several unsafe loads, which doubles their throughput.

func getPointer(text []byte) unsafe.Pointer {
	return unsafe.Pointer(unsafe.SliceData(text)) //nolint:gosec // see above
}

func load32(base unsafe.Pointer, i int) uint32 {
	return binary.LittleEndian.Uint32((*[4]byte)(unsafe.Add(base, i))[:]) //nolint:gosec // see above
}

func load64(base unsafe.Pointer, i int) uint64 {
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(base, i))[:]) //nolint:gosec // see above
}

const (
	lowBits  = 0x0101010101010101
	highBits = 0x8080808080808080
)

// markZeroBytes sets the high bit of each zero byte of x, and possibly of higher bytes. Other bits are undefined.
func markZeroBytes(x uint64) uint64 { return (x - lowBits) &^ x }

// LineStart returns the offset of the line that contains text[at]. It is faster than bytes.LastIndexByte.
func LineStart(text []byte, at int) int {
	for at >= 8 && markZeroBytes(binary.LittleEndian.Uint64(text[at-8:])^'\n'*lowBits)&highBits == 0 {
		at -= 8
	}
	for at > 0 && text[at-1] != '\n' {
		at--
	}
	return at
}
