package group

import (
	"encoding/binary"
	"math/bits"
)

const (
	lowBits  = 0x0101010101010101
	highBits = 0x8080808080808080
)

// markAtLeast sets the high bit of each ASCII byte of x that is at least c. Other bits are undefined.
func markAtLeast(x uint64, c byte) uint64 { return x&^highBits + uint64(0x80-c)*lowBits }

// markEqual sets the high bit of each byte of x that equals the ASCII character c. Other bits are undefined.
func markEqual(x uint64, c byte) uint64 {
	x ^= uint64(c) * lowBits
	return ^(markAtLeast(x, 1) | x)
}

// skipPlainWords returns the offset after the words from text[start] on that a pattern contains unchanged: those in
// lower case, followed by one space, that cannot be a value. It tests eight bytes at a time. A plain word and a space
// must precede start.
func skipPlainWords(text []byte, start int) int {
	if start < len("er ") || string(text[start-len("er "):start]) == "er " {
		return start
	}
	end, carry := start, uint64(1) // carry is 1 while the current word has only hexadecimal letters
	for at := start; at+8 <= len(text); at += 8 {
		x := binary.LittleEndian.Uint64(text[at:])
		spaces := markEqual(x, ' ') & highBits
		letters := markAtLeast(x, 'a') &^ markAtLeast(x, 'z'+1) &^ x & highBits
		// Adding 1 at the start of a word carries through its hexadecimal letters, into the space if it has no other.
		var sum uint64
		sum, carry = bits.Add64((letters&^markAtLeast(x, 'g'))>>7*0xFF, spaces<<1, carry)
		carry |= spaces >> 63
		stops := ^(letters|spaces)&highBits | sum<<7&spaces
		// The words true, false, localhost and user are recognised by their last two letters.
		last, previous := binary.LittleEndian.Uint64(text[at-1:]), binary.LittleEndian.Uint64(text[at-2:])
		isS := markEqual(previous, 's')
		stops |= spaces & (markEqual(last, 'e')&(markEqual(previous, 'u')|isS) | markEqual(last, 't')&isS |
			markEqual(last, 'r')&markEqual(previous, 'e'))
		if skippedSpaces := spaces & (stops&-stops - 1); skippedSpaces != 0 {
			end = at + bits.Len64(skippedSpaces)/8
		}
		if stops != 0 {
			break
		}
	}
	return end
}
