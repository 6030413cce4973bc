#include "textflag.h"

// func clone(trap, first, second uintptr) (pid uintptr, errno syscall.Errno)
TEXT ·clone(SB), NOSPLIT|NOFRAME, $0-40
	MOVQ trap+0(FP), AX
	MOVQ first+8(FP), DI
	MOVQ second+16(FP), SI
	XORL DX, DX
	XORL R10, R10
	XORL R8, R8

	// The child's next call overwrites the return address, so the parent keeps it in a register.
	POPQ R9
	SYSCALL
	PUSHQ R9

	XORL  DX, DX
	TESTQ AX, AX
	JGE   done
	SUBQ  AX, DX

done:
	MOVQ AX, pid+24(FP)
	MOVQ DX, errno+32(FP)
	RET
