package spool

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
)

// A record is a mark, its event's length, a checksum of both length and event, and the event.
// The mark is not UTF-8, so no text in an event can pass for the start of a record.
const (
	mark       = "\xff\xfeGB"
	headerSize = len(mark) + 4 + 4
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func checksum(length, event []byte) uint32 {
	return crc32.Update(crc32.Checksum(length, castagnoli), castagnoli, event)
}

func encode(events [][]byte) (data []byte) {
	for _, event := range events {
		data = binary.BigEndian.AppendUint32(append(data, mark...), uint32(len(event)))
		data = binary.BigEndian.AppendUint32(data, checksum(data[len(data)-4:], event))
		data = append(data, event...)
	}
	return data
}

// decode returns the events that are whole, and how many stretches between them are not. An empty record holds no event.
func decode(data []byte) (events [][]byte, damaged int) {
	for skipping := false; len(data) > 0; {
		if event, ok := first(data); ok {
			if len(event) > 0 {
				events = append(events, event)
			}
			data, skipping = data[headerSize+len(event):], false
			continue
		}
		if !skipping {
			damaged, skipping = damaged+1, true
		}
		next := bytes.Index(data[1:], []byte(mark))
		if next < 0 {
			break
		}
		data = data[1+next:]
	}
	return events, damaged
}

func first(data []byte) (event []byte, ok bool) {
	if len(data) < headerSize || string(data[:len(mark)]) != mark {
		return nil, false
	}
	length, sum, rest := data[len(mark):][:4], data[len(mark)+4:][:4], data[headerSize:]
	size := binary.BigEndian.Uint32(length)
	if uint64(size) > uint64(len(rest)) {
		return nil, false
	}
	return rest[:size], checksum(length, rest[:size]) == binary.BigEndian.Uint32(sum)
}

// Events returns the whole events in the bytes of one of a spool's files.
func Events(file []byte) [][]byte {
	events, _ := decode(file)
	return events
}
