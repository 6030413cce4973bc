package audit

import (
	"strings"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

// Prove returns each record with the proof that the log of a size includes it. It reads hashes once.
func Prove(hashes tlog.HashReader, size int64, records []Record) ([]*gloveboxv1.ProvenEntry, error) {
	stored := batch{}
	for _, record := range records {
		if _, err := tlog.ProveRecord(size, record.Number, stored); err != nil {
			return nil, err
		}
	}
	if err := stored.fetch(hashes); err != nil {
		return nil, err
	}
	var entries []*gloveboxv1.ProvenEntry
	for _, record := range records {
		proof, err := tlog.ProveRecord(size, record.Number, stored)
		if err != nil {
			return nil, err
		}
		// Only a changed payload is not UTF-8. It must fail its own proof, not the encoding of the whole reply.
		proven := &gloveboxv1.ProvenEntry{Number: record.Number, Entry: strings.ToValidUTF8(string(record.Payload), "?")}
		for _, hash := range proof {
			proven.Proof = append(proven.Proof, hash[:])
		}
		entries = append(entries, proven)
	}
	return entries, nil
}

// Includes returns the entry, if its proof leads to the checkpoint's root.
func (c Checkpoint) Includes(proven *gloveboxv1.ProvenEntry) (*Entry, error) {
	record := Record{Number: proven.GetNumber(), Payload: []byte(proven.GetEntry())}
	var proof tlog.RecordProof
	for _, hash := range proven.GetProof() {
		if len(hash) != tlog.HashSize {
			return nil, badEntry(record.Number, "has a hash of %d bytes in its proof", len(hash))
		}
		proof = append(proof, tlog.Hash(hash))
	}
	if tlog.CheckRecord(proof, c.Size, c.Root, record.Number, tlog.RecordHash(record.Payload)) != nil {
		return nil, badEntry(record.Number, "was changed: it and its proof do not lead to the signed root")
	}
	entry, err := record.entry()
	if err == nil && entry.Tenant != c.Tenant {
		return nil, badEntry(record.Number, "is not of the tenant %s", c.Tenant)
	}
	return entry, err
}
