// Package identity makes and reads the certificates by which the members of a cell know each other.
//
// A certificate has one DNS name, which says what its holder is and not where. The root signs the services
// and the hosts' authority. That one is constrained to the hosts' names, so TLS itself refuses a service that it signed.
package identity

import (
	"crypto/x509"
	"regexp"
	"slices"
	"strings"
)

// Name is the DNS name in a certificate. None resolves.
type Name string

const (
	domain     = ".glovebox.invalid"
	hostDomain = ".host" + domain
	// rootUnit marks the root of a cell.
	rootUnit = "Glovebox cell"
)

// The names of the services.
const (
	API       Name = "api" + domain
	Scheduler Name = "scheduler" + domain
	Gate      Name = "gate" + domain
	Ledger    Name = "ledger" + domain
	NATS      Name = "nats" + domain
	// Nobody is in no certificate.
	Nobody Name = "nobody" + domain
)

// Services are those that have a certificate.
var Services = []Name{API, Scheduler, Gate, Ledger, NATS}

// Service returns the name of what `glovebox serve` calls service.
func Service(service string) Name { return Name(service + domain) }

// Host returns the name of a host, which its agent and its egress share.
func Host(id string) Name { return Name(id + hostDomain) }

// A host's id becomes part of a DNS name, a NATS subject, a cgroup's name and socket paths.
var validHostID = regexp.MustCompile(`^[a-z0-9][a-z0-9-]{0,31}$`)

// ValidHostID reports whether id can be a host's.
func ValidHostID(id string) bool { return validHostID.MatchString(id) }

// HostID returns the id in a host's name.
func (n Name) HostID() (id string, isHost bool) {
	if id, isHost = strings.CutSuffix(string(n), hostDomain); !isHost || !ValidHostID(id) {
		return "", false
	}
	return id, true
}

// Short is the name of a service without the domain.
func (n Name) Short() string { return strings.TrimSuffix(string(n), domain) }

// Holder is whom a certificate stands for. The zero Holder is nobody.
type Holder struct {
	Name Name
	// JoinID is the same in all the certificates that a host gets from one token.
	JoinID string
}

// HolderOf reads a chain that has been verified. inCell is false under any authority but a cell's.
func HolderOf(chain []*x509.Certificate) (holder Holder, inCell bool) {
	if !slices.Contains(chain[len(chain)-1].Subject.OrganizationalUnit, rootUnit) {
		return Holder{}, false
	}
	// No constraint binds the common name, so it does not count.
	if own := chain[0]; len(own.DNSNames) == 1 {
		holder = Holder{Name(own.DNSNames[0]), own.Subject.SerialNumber}
	}
	return holder, true
}
