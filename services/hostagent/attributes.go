package hostagent

import (
	"github.com/glovebox-dev/glovebox/internal/channel"
	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/gen/guestv1"
)

// guestAttributes refuses more than could be read back.
func guestAttributes(asked map[string]string) (attributes []*guestv1.Attribute, err error) {
	size := 0
	for name, value := range asked {
		attributes, size = append(attributes, &guestv1.Attribute{Name: []byte(name), Value: []byte(value)}), size+len(name)+len(value)
	}
	if size > channel.MaxAttributeBytes {
		return nil, fault.Invalid("header.attributes", "names and values take %d bytes, and the limit is %d", size, channel.MaxAttributeBytes)
	}
	return attributes, nil
}

// publicAttributes keeps to the limits, whatever the guest sent.
func publicAttributes(sent []*guestv1.Attribute) map[string]string {
	if len(sent) == 0 {
		return nil
	}
	attributes, room := map[string]string{}, channel.MaxAttributeBytes
	for _, attribute := range sent[:min(len(sent), channel.MaxAttributes)] {
		name, value := text(attribute.Name), text(attribute.Value)
		if size := len(name) + len(value); size <= room {
			attributes[name], room = value, room-size
		}
	}
	return attributes
}
