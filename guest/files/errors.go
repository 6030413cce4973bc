package files

import (
	"errors"
	"fmt"
	"strings"
	"syscall"

	"github.com/glovebox-dev/glovebox/internal/gen/guestv1"
)

type codedError struct {
	code    guestv1.Code
	message string
}

func (e *codedError) Error() string { return e.message }

// Errorf returns an error that reaches the caller with the given code.
func Errorf(code guestv1.Code, format string, args ...any) error {
	return &codedError{code, fmt.Sprintf(format, args...)}
}

var errnoCodes = map[syscall.Errno]guestv1.Code{
	syscall.ENOENT:       guestv1.Code_CODE_NOT_FOUND,
	syscall.EEXIST:       guestv1.Code_CODE_ALREADY_EXISTS,
	syscall.EACCES:       guestv1.Code_CODE_PERMISSION_DENIED,
	syscall.EPERM:        guestv1.Code_CODE_PERMISSION_DENIED,
	syscall.EROFS:        guestv1.Code_CODE_PERMISSION_DENIED,
	syscall.ENOSPC:       guestv1.Code_CODE_RESOURCE_EXHAUSTED,
	syscall.EMFILE:       guestv1.Code_CODE_RESOURCE_EXHAUSTED,
	syscall.ENOMEM:       guestv1.Code_CODE_RESOURCE_EXHAUSTED,
	syscall.ENAMETOOLONG: guestv1.Code_CODE_INVALID_ARGUMENT,
	syscall.EINVAL:       guestv1.Code_CODE_INVALID_ARGUMENT,
}

// Describe turns an error into what the host is told.
func Describe(err error) *guestv1.Error {
	described := &guestv1.Error{Code: guestv1.Code_CODE_FAILED_PRECONDITION, Message: strings.ToValidUTF8(err.Error(), "\uFFFD")}
	var coded *codedError
	var errno syscall.Errno
	if errors.As(err, &coded) {
		described.Code = coded.code
	} else if errors.As(err, &errno) && errnoCodes[errno] != 0 {
		described.Code = errnoCodes[errno]
	}
	if errno == syscall.ENOSPC {
		described.Message += "; the sandbox's disk is full: give it more memory, or a scratch disk with --disk"
	}
	return described
}
