// Package history is the record of a cluster under load and faults, and the
// checker that judges it. All its times are read from one machine's clock.
package history

import (
	"time"

	"github.com/glovebox-dev/glovebox/internal/audit"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

// History is all that [Check] looks at.
type History struct {
	// Lease is how long a host may be out of touch.
	Lease time.Duration
	// Hosts and Replicas name what must serve again after each fault. The replicas are those that clients call.
	Hosts, Replicas []string
	// Ops are in the order in which they ended.
	Ops      []Op
	Faults   []Fault
	Arrivals []Arrival
	// Rest is the cluster once the load has stopped, and End once all its sandboxes have been killed too.
	Rest, End State
	Books     Books
}

// Kind is what an [Op] asks for.
type Kind string

const (
	// Run prints its token and the time, in a sandbox of its own.
	Run Kind = "run"
	// Create makes a sandbox that lives until a Kill.
	Create Kind = "create"
	Kill   Kind = "kill"
	// Command appends its token to a file in a sandbox, which Tally reads.
	Command Kind = "command"
	Tally   Kind = "tally"
	// Put writes its token to a file of that name, which Get reads.
	Put Kind = "put"
	Get Kind = "get"
	// Write sends its token to the origin from a sandbox, and Connector does so through the tool layer.
	Write     Kind = "write"
	Connector Kind = "connector"
	// Approve and Deny decide the write that has their token.
	Approve Kind = "approve"
	Deny    Kind = "deny"
	// Shell is a tool call that prints its token in a sandbox.
	Shell Kind = "shell"
	// Receipt fetches and verifies a Run's, which takes the whole way to the ledger and back.
	Receipt Kind = "receipt"
	// Count reads how much of its quota a tenant uses.
	Count Kind = "count"
)

// Outcome is what a client may conclude from an [Op].
type Outcome string

const (
	// Acknowledged happened.
	Acknowledged Outcome = "acknowledged"
	// Refused did not happen in this attempt.
	Refused Outcome = "refused"
	// Unknown may have happened, or may yet.
	Unknown Outcome = "unknown"
)

// Op is one attempt. Attempts of one kind with one token repeat the same request.
type Op struct {
	Kind                   Kind
	Tenant, Token, Replica string
	// Asked is when the request's first attempt began.
	Asked, Began, Ended time.Time
	Outcome             Outcome
	// Code and Reason say why it was not acknowledged.
	Code, Reason string `json:",omitempty"`
	// These name what it concerned or made, as far as the client knows.
	Sandbox, Host, Run, Approval, Call string `json:",omitempty"`
	// Output is what a command printed, a file held, or the origin answered.
	Output string `json:",omitempty"`
	// Number is the live sandboxes of a Count, and the write limit of a Create.
	Number int `json:",omitempty"`
}

// Harm is what a [Fault] does.
type Harm string

const (
	Killed      Harm = "killed"
	Stopped     Harm = "stopped"
	Paused      Harm = "paused"
	Partitioned Harm = "partitioned"
	DiskFull    Harm = "full"
	// Away is a partition of a host that outlasts its lease.
	Away Harm = "away"
	// Rebooted ends all of a host's processes, its sandboxes' too, and keeps only its disk.
	Rebooted Harm = "rebooted"
)

// Fault is one harm to one part. Faults do not overlap.
type Fault struct {
	Harm Harm
	Part string
	// Host is set if the part is a host, or one of its two services.
	Host string `json:",omitempty"`
	// Redundant says that the rest of the cluster must serve meanwhile.
	Redundant bool
	// EndsEgress says that the host's egress died, with what it had yet to report.
	EndsEgress    bool `json:",omitempty"`
	Began, Healed time.Time
}

func (f Fault) String() string { return f.Part + " " + string(f.Harm) }

// Arrival is a write that reached the origin.
type Arrival struct {
	Token, Reply string
	At           time.Time
	// WithSecret says whether it had the credential that Vault keeps.
	WithSecret bool
}

// State is what the API and the hosts hold while no client is at work.
type State struct {
	Tenants map[string]Tenant
	// Reported is how many sandboxes each host says that it has.
	Reported map[string]int
	// Breathing are the sandboxes of a Create whose processes the kernel still has.
	Breathing []string
}

// Tenant is the API's word on one.
type Tenant struct {
	// Quota is its max_sandboxes, of which it uses Used.
	Quota, Used int
	// Sandboxes have their Create's token in the metadata [TokenName], and Runs theirs as the tag.
	Sandboxes []*v1.Sandbox
	Runs      []*v1.Run
}

// TokenName is the metadata that ties a sandbox to its Create.
const TokenName = "token"

// Books are the ledger's word at the end.
type Books struct {
	// Logs are each tenant's entries, from an export that has been verified.
	Logs map[string][]audit.Entry
	// Billed is each tenant's usage, by meter.
	Billed map[string]map[string]int64
	// Unlogged counts the events that the ledger holds back or has set aside.
	Unlogged int64
}
