package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"time"

	"github.com/glovebox-dev/glovebox/internal/gen/guestv1"
	"github.com/glovebox-dev/glovebox/services/hostagent/pool"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime"
	"github.com/glovebox-dev/glovebox/services/hostagent/template"
)

const (
	recordFile = "/record.json"
	envFile    = "/env.json"
)

// record is what a restarted host agent must know of a sandbox.
type record struct {
	ID, Tenant, Task                            string
	MilliCPUs, MemoryMiB, DiskMiB, MaxProcesses uint32
	// Dedicated is whether it needs the host for its tenant alone.
	Dedicated bool
	// OnlyRun is the run that the sandbox was made for, if any.
	OnlyRun  string
	Warm     bool
	Template template.Template
	Origin   origin
	Expires  time.Time
	// Networked is set once the guest has asked for an uplink.
	Networked bool
	// Credit is already part of Expires, and of its runs' deadlines.
	Credit credit
	// Lingers takes the place of Expires once OnlyRun has ended.
	Lingers time.Time
	// Turn is the latest that the API has named.
	Turn uint64
	Hold hold
	// Unpaid is the length of all holds that have ended.
	Unpaid    time.Duration
	IdlePause time.Duration
	// Renewal is set for one that is to pause at its deadline: how long it then lives again.
	Renewal time.Duration
	// Volumes has the size in MiB of each writable one, by name.
	Volumes map[string]uint32
}

// runRecord is the same for a run.
type runRecord struct {
	ID    string
	Began time.Time
	User  string
	// Timeout and Deadline are zero for a run that may last as long as its sandbox.
	Timeout  time.Duration
	Deadline time.Time
	// SpareChildren makes the timeout kill only the command's own process.
	SpareChildren bool
	// Cause is why the host is killing the run, once it is.
	Cause cause
	// Before is the sandbox's usage when the run began.
	Before runtime.Usage
}

type saved struct {
	Sandbox record
	Runs    []runRecord
}

// save needs the lock.
func (s *Sandbox) save() error {
	return writeJSON(s.machine.Dir()+recordFile, saved{Sandbox: s.record, Runs: s.runRecords()})
}

// runRecords needs the lock.
func (s *Sandbox) runRecords() (records []runRecord) {
	for _, r := range s.runs {
		records = append(records, r.runRecord)
	}
	return records
}

// saveEnv keeps the environment apart from the record, since it is large and never changes.
func (s *Sandbox) saveEnv() error {
	if len(s.env) == 0 {
		return nil
	}
	return writeJSON(s.machine.Dir()+envFile, s.env)
}

func writeJSON(path string, value any) error {
	encoded, err := json.Marshal(value)
	if err == nil {
		err = os.WriteFile(path+".new", encoded, 0o600)
	}
	if err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

func readJSON(path string, value any) error {
	encoded, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return json.Unmarshal(encoded, value)
}

// Adopt takes over an instance that an earlier host agent left. One that was
// never claimed, or no longer answers, is destroyed.
func (t *Table) Adopt(rt runtime.Runtime, instance runtime.Instance) error {
	var state saved
	if err := readJSON(instance.Dir()+recordFile, &state); err != nil {
		return instance.Destroy()
	}
	if !state.Sandbox.Hold.paused() || runtime.KeepsMemory(rt) {
		_ = runtime.FreezerOf(instance).Thaw() // A lapse may have frozen it. If this fails, it does not answer below.
	}
	if state.Sandbox.Origin.Ready.IsZero() {
		// It was started by a host agent that did not meter.
		state.Sandbox.Origin = origin{Ready: time.Now(), IdleCPU: instance.CPU()}
	}
	last, stopped := t.respoolFinal(instance)
	meterLost := func() {
		if !stopped {
			at := later(last.IdleSince, t.lastSeen(&state))
			t.spoolFinal(instance, final{Event: new(meter).read(&state.Sandbox, instance, state.Sandbox.paidUntil(last.IdleSince, at), at), Ending: endLost})
		}
	}
	var err error
	machine := &pool.Machine{Instance: instance, Runtime: rt, Template: state.Sandbox.Template}
	// One that is paused into a snapshot may be running elsewhere by now, so only the API may wake it.
	if !state.Sandbox.Hold.paused() || !runtime.KeepsMemory(rt) {
		machine, err = pool.Connect(rt, instance, state.Sandbox.Template)
	}
	if err != nil {
		slog.Warn("a sandbox died while the host agent was away", "sandbox", state.Sandbox.ID, "error", err)
		meterLost()
		return instance.Destroy()
	}
	var env map[string]string
	if err = readJSON(instance.Dir()+envFile, &env); errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	// Where the commands are frozen, so may the guest's calls about them be.
	if err == nil && !state.Sandbox.Hold.paused() {
		err = releaseStrays(machine, state.Runs)
	}
	if err != nil {
		slog.Warn("cannot take over a sandbox", "sandbox", state.Sandbox.ID, "error", err)
		meterLost()
		if machine.Guest == nil {
			return instance.Destroy()
		}
		return machine.Destroy()
	}

	t.mu.Lock()
	t.Dedication.Adopt(state.Sandbox.Tenant, state.Sandbox.ID, state.Sandbox.Dedicated)
	s := t.add(state.Sandbox)
	t.mu.Unlock()
	defer close(s.started)
	defer s.keepHold(state.Sandbox.Hold)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.machine, s.env = machine, env
	s.meter.stopped, s.idleSince, s.lastSeen = stopped, last.IdleSince, t.lastSeen(&state)
	for _, record := range state.Runs {
		r := s.addRun(record)
		r.markStarted()
		r.begin(&guestv1.Request{Await: &guestv1.RunRef{RunId: r.ID}})
	}
	s.keepWatch()
	if last.Ending != "" {
		s.beginEnd(last.Ending) // The crash cut its end short, and it must not live on unmetered.
	}
	return nil
}

// releaseStrays finishes the releases that the crash cut short.
func releaseStrays(machine *pool.Machine, runs []runRecord) error {
	ctx, cancel := context.WithTimeout(context.Background(), runtime.Patience(machine.Runtime, guestPatience))
	defer cancel()
	reply, err := machine.Guest.Do(ctx, &guestv1.Request{ListRuns: &guestv1.ListRuns{}})
	known := map[string]bool{pool.StartRunID: true}
	for _, r := range runs {
		known[r.ID] = true
	}
	for _, id := range reply.GetRuns() {
		if err == nil && !known[id] {
			_, err = machine.Guest.Do(ctx, &guestv1.Request{Release: &guestv1.RunRef{RunId: id}})
		}
	}
	return err
}
