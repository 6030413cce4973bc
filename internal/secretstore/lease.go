package secretstore

import (
	"errors"
	"time"
)

// ErrLeaseEnded is what a store that issues credentials returns for a lease that it no longer has.
var ErrLeaseEnded = errors.New("the lease has ended")

// Issued is a new credential.
type Issued struct {
	LeaseID, Login string
	// Ends is when the lease or its login ends, whichever is first.
	Ends      time.Time
	Renewable bool
	Fields    map[string]Value
}
