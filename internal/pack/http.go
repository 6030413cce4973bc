package pack

// HTTP is one request that the tool layer sends itself.
type HTTP struct{}
