package channel

// These bound the extended attributes of one file that cross the channel, either way.
const (
	MaxAttributes = 64
	// MaxAttributeBytes counts their names and values.
	MaxAttributeBytes = 8 << 10
)
