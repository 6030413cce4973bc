package firecrackertest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// shape checks a JSON value. Decoding into a struct would not do, since that ignores a name's case.
type shape func(json.RawMessage) error

func is[T any](value json.RawMessage) error {
	if string(value) == "null" {
		return fmt.Errorf("invalid type: null, expected %T", *new(T))
	}
	return json.Unmarshal(value, new(T))
}

func oneOf(variants ...string) shape {
	return func(value json.RawMessage) error {
		var variant string
		if json.Unmarshal(value, &variant) != nil || !slices.Contains(variants, variant) {
			return fmt.Errorf("unknown variant %s", value)
		}
		return nil
	}
}

// fields is an object's members. A name that ends in "?" may be left out.
type fields map[string]shape

func (f fields) check(value json.RawMessage) error {
	var members map[string]json.RawMessage
	if err := json.Unmarshal(value, &members); err != nil {
		return err
	}
	for name, check := range f {
		name, optional := strings.CutSuffix(name, "?")
		if member, ok := members[name]; ok {
			if err := check(member); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		} else if !optional {
			return fmt.Errorf("missing field `%s`", name)
		}
		delete(members, name)
	}
	for name := range members {
		return fmt.Errorf("unknown field `%s`", name)
	}
	return nil
}

var tokenBucket = fields{"size": is[uint64], "refill_time": is[uint64], "one_time_burst?": is[uint64]}

// When a call is allowed.
const (
	beforeStart = iota
	// configuring is before the start too, and rules out a snapshot.
	configuring
	afterStart
)

// calls has no network interface and no MMDS, so that asking for either fails.
var calls = map[string]struct {
	when int
	body fields
	do   func(*vmm, *http.Request, []byte) error
}{
	"PUT /serial": {beforeStart, fields{"rate_limiter?": tokenBucket.check}, func(*vmm, *http.Request, []byte) error { return nil }},
	"PUT /machine-config": {configuring, fields{
		"vcpu_count": is[uint8], "mem_size_mib": is[uint32], "smt?": is[bool], "track_dirty_pages?": is[bool],
	}, (*vmm).setSize},
	"PUT /boot-source": {configuring, fields{
		"kernel_image_path": is[string], "initrd_path?": is[string], "boot_args?": is[string],
	}, (*vmm).setBootSource},
	"PUT /drives/{id}": {configuring, fields{
		"drive_id": is[string], "is_root_device": is[bool], "path_on_host": is[string], "is_read_only?": is[bool],
		"cache_type?": oneOf("Unsafe", "Writeback"), "io_engine?": oneOf("Sync", "Async"),
		"rate_limiter?": fields{"bandwidth?": tokenBucket.check, "ops?": tokenBucket.check}.check,
	}, (*vmm).addDrive},
	"PUT /vsock":   {configuring, fields{"guest_cid": is[uint32], "uds_path": is[string]}, (*vmm).setVsock},
	"PUT /actions": {beforeStart, fields{"action_type": oneOf("InstanceStart")}, (*vmm).boot},
	"PATCH /vm":    {afterStart, fields{"state": oneOf("Paused", "Resumed")}, (*vmm).setState},
	"PUT /snapshot/create": {afterStart, fields{
		"snapshot_path": is[string], "mem_file_path": is[string], "snapshot_type?": oneOf("Full"),
	}, (*vmm).save},
	"PUT /snapshot/load": {beforeStart, fields{
		"snapshot_path": is[string], "resume_vm?": is[bool], "track_dirty_pages?": is[bool],
		"mem_backend": fields{"backend_type": oneOf("File"), "backend_path": is[string]}.check,
	}, (*vmm).load},
}
