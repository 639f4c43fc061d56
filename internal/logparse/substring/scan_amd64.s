#include "textflag.h"

// BROADCAST fills the vector register wide, whose lower half is narrow, with the low byte of AX.
#define BROADCAST(narrow, wide) \
	VMOVD AX, narrow \
	VPBROADCASTB narrow, wide

// MASK64 sets AX to the high bits of the 64 bytes in low and high. It overwrites DX.
#define MASK64(low, high) \
	VPMOVMSKB low, AX \
	VPMOVMSKB high, DX \
	SHLQ $32, DX \
	ORQ DX, AX

// func computeStatsAVX2(text []byte) (lineBreaks int, nonASCII, escapes uint64)
TEXT ·computeStatsAVX2(SB), NOSPLIT, $0-48
	MOVQ text_base+0(FP), SI
	MOVQ text_len+8(FP), CX
	ADDQ SI, CX
	MOVL $0x0A, AX
	BROADCAST(X0, Y0)
	MOVL $0x1B, AX
	BROADCAST(X1, Y1)
	VPXOR Y2, Y2, Y2 // the union of all bytes
	VPXOR Y3, Y3, Y3 // the union of the comparisons with ESC
	XORQ BX, BX      // the number of line breaks
	JMP check

block:
	VMOVDQU (SI), Y4
	VMOVDQU 32(SI), Y5
	VPOR Y4, Y2, Y2
	VPOR Y5, Y2, Y2
	VPCMPEQB Y4, Y1, Y6
	VPCMPEQB Y5, Y1, Y7
	VPOR Y6, Y3, Y3
	VPOR Y7, Y3, Y3
	VPCMPEQB Y4, Y0, Y4
	VPCMPEQB Y5, Y0, Y5
	MASK64(Y4, Y5)
	POPCNTQ AX, AX
	ADDQ AX, BX
	ADDQ $64, SI

check:
	CMPQ SI, CX
	JB block
	MOVQ BX, lineBreaks+24(FP)
	VPMOVMSKB Y2, AX
	MOVQ AX, nonASCII+32(FP)
	VPMOVMSKB Y3, AX
	MOVQ AX, escapes+40(FP)
	VZEROUPPER
	RET

// STORE_END writes the offset of the lowest bit of AX to index(DI), and clears that bit.
#define STORE_END(index) \
	TZCNTQ AX, DX \
	ADDQ BX, DX \
	MOVW DX, (2*index)(DI) \
	BLSRQ AX, AX

// func findLineEndsAVX2(text []byte, ends *[LineEndBlock + 2]uint16) int
TEXT ·findLineEndsAVX2(SB), NOSPLIT, $0-40
	MOVQ text_base+0(FP), SI
	MOVQ text_len+8(FP), CX
	MOVQ ends+24(FP), R8
	MOVL $0x0A, AX
	BROADCAST(X0, Y0)
	XORQ BX, BX // the offset of the block
	XORQ R9, R9 // the number of line breaks
	JMP check

block:
	VPCMPEQB (SI)(BX*1), Y0, Y1
	VPCMPEQB 32(SI)(BX*1), Y0, Y2
	MASK64(Y1, Y2)
	LEAQ (R8)(R9*2), DI
	POPCNTQ AX, DX
	ADDQ DX, R9

pair:
	// Two offsets are written even if there are fewer, which avoids an unpredictable branch.
	STORE_END(0)
	STORE_END(1)
	LEAQ 4(DI), DI
	JNZ pair
	ADDQ $64, BX

check:
	CMPQ BX, CX
	JB block
	MOVQ R9, ret+32(FP)
	VZEROUPPER
	RET

// func findPairBlock(first, second []byte, a, b byte) (at int, matches uint64)
TEXT ·findPairBlock(SB), NOSPLIT, $0-72
	MOVQ first_base+0(FP), SI
	MOVQ first_len+8(FP), CX
	MOVQ second_base+24(FP), DI
	ANDQ $-64, CX
	MOVBLZX a+48(FP), AX
	BROADCAST(X0, Y0)
	MOVBLZX b+49(FP), AX
	BROADCAST(X1, Y1)
	XORQ BX, BX
	XORQ AX, AX
	JMP check

block:
	VPCMPEQB (SI)(BX*1), Y0, Y2
	VPCMPEQB (DI)(BX*1), Y1, Y3
	VPCMPEQB 32(SI)(BX*1), Y0, Y4
	VPCMPEQB 32(DI)(BX*1), Y1, Y5
	VPAND Y2, Y3, Y2
	VPAND Y4, Y5, Y4
	VPOR Y2, Y4, Y3
	VPTEST Y3, Y3
	JNZ found
	ADDQ $64, BX

check:
	CMPQ BX, CX
	JB block
	JMP done

found:
	MASK64(Y2, Y4)

done:
	MOVQ BX, at+56(FP)
	MOVQ AX, matches+64(FP)
	VZEROUPPER
	RET
