package fleet

import (
	"hash/maphash"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

// maxOfferBytes bounds the encoded offers that a decoder remembers.
const maxOfferBytes = 1 << 20

var (
	hostField       = numberOf(new(hostv1.Heartbeat), "host")
	presetsField    = numberOf(new(hostv1.Heartbeat), "presets")
	isolationsField = numberOf(new(gloveboxv1.Host), "isolations")
	runtimesField   = numberOf(new(gloveboxv1.Host), "runtimes")

	offerSeed = maphash.MakeSeed()
)

func numberOf(message proto.Message, name protoreflect.Name) protowire.Number {
	return message.ProtoReflect().Descriptor().Fields().ByName(name).Number()
}

// offer is a host's isolations, runtimes and presets. They are much of each
// heartbeat, and are the same from second to second and on hosts that were set up alike.
type offer struct {
	beat *hostv1.Heartbeat
	hash uint64
}

// decoder parses each offer once, and has heartbeats share it.
type decoder struct {
	offers     map[string]offer
	offerBytes int
	// These are reused by each call.
	beatRest, hostRest, beatOffer, hostOffer []byte
}

// decode returns what proto.Unmarshal would, but always with a host, and the hash of its offer.
func (d *decoder) decode(data []byte) (*hostv1.Heartbeat, uint64, error) {
	if err := d.split(data); err != nil {
		return nil, 0, err
	}
	shared, err := d.offer()
	if err != nil {
		return nil, 0, err
	}
	host := &gloveboxv1.Host{Isolations: shared.beat.Host.Isolations, Runtimes: shared.beat.Host.Runtimes}
	beat, merge := &hostv1.Heartbeat{Host: host, Presets: shared.beat.Presets}, proto.UnmarshalOptions{Merge: true}
	if err := merge.Unmarshal(d.hostRest, host); err != nil {
		return nil, 0, err
	}
	return beat, shared.hash, merge.Unmarshal(d.beatRest, beat)
}

func (d *decoder) split(data []byte) error {
	d.beatRest, d.hostRest, d.beatOffer, d.hostOffer = d.beatRest[:0], d.hostRest[:0], d.beatOffer[:0], d.hostOffer[:0]
	return eachField(data, func(number protowire.Number, field, content []byte) error {
		switch {
		case content != nil && number == presetsField:
			d.beatOffer = append(d.beatOffer, field...)
		case content != nil && number == hostField:
			return eachField(content, func(number protowire.Number, field, content []byte) error {
				if content != nil && (number == isolationsField || number == runtimesField) {
					d.hostOffer = append(d.hostOffer, field...)
				} else {
					d.hostRest = append(d.hostRest, field...)
				}
				return nil
			})
		default:
			d.beatRest = append(d.beatRest, field...)
		}
		return nil
	})
}

// eachField visits the fields of a message. content is nil unless the field has a length.
func eachField(message []byte, visit func(number protowire.Number, field, content []byte) error) error {
	for len(message) > 0 {
		number, kind, tagSize := protowire.ConsumeTag(message)
		if tagSize < 0 {
			return protowire.ParseError(tagSize)
		}
		var content []byte
		var size int
		if kind == protowire.BytesType {
			content, size = protowire.ConsumeBytes(message[tagSize:])
		} else {
			size = protowire.ConsumeFieldValue(number, kind, message[tagSize:])
		}
		if size < 0 {
			return protowire.ParseError(size)
		}
		if err := visit(number, message[:tagSize+size], content); err != nil {
			return err
		}
		message = message[tagSize+size:]
	}
	return nil
}

func (d *decoder) offer() (offer, error) {
	d.beatOffer = protowire.AppendBytes(protowire.AppendTag(d.beatOffer, hostField, protowire.BytesType), d.hostOffer)
	if known, ok := d.offers[string(d.beatOffer)]; ok {
		return known, nil
	}
	parsed := offer{new(hostv1.Heartbeat), maphash.Bytes(offerSeed, d.beatOffer)}
	if err := proto.Unmarshal(d.beatOffer, parsed.beat); err != nil {
		return offer{}, err
	}
	if d.offerBytes += len(d.beatOffer); d.offers == nil || d.offerBytes > maxOfferBytes {
		d.offers, d.offerBytes = map[string]offer{}, len(d.beatOffer)
	}
	d.offers[string(d.beatOffer)] = parsed
	return parsed, nil
}
