package hostagent

import (
	"context"
	"errors"
)

// ErrReplaced, as the cause of the end of a host agent's context, has it leave its sandboxes for the next one.
var ErrReplaced = errors.New("the program is being replaced")

// Replaced reports whether that is why ctx has ended.
func Replaced(ctx context.Context) bool { return errors.Is(context.Cause(ctx), ErrReplaced) }
