package replicas

import (
	"cmp"
	"context"
	"hash/maphash"
	"net"
	"slices"
	"strings"
	"time"
)

const lookupTimeout = 2 * time.Second

// Resolver looks up a name's IP addresses.
type Resolver interface {
	LookupHost(ctx context.Context, name string) ([]string, error)
}

// replica is one place that an address stands for.
type replica struct {
	// address is as it was given, and at has an IP address in place of a name.
	address, at string
}

// order lists the replicas, the most preferred first. It is not safe for concurrent use.
type order struct {
	Config
	seed maphash.Seed
	// known outlasts a name server that is away.
	known map[string][]replica
}

func newOrder(config Config) *order {
	if config.Resolver == nil {
		config.Resolver = net.DefaultResolver
	}
	return &order{config, maphash.MakeSeed(), map[string][]replica{}}
}

func (o *order) resolve() (all []replica) {
	for _, address := range o.Addresses {
		if found := o.lookUp(address); len(found) > 0 {
			o.known[address] = found
		}
		all = append(all, o.known[address]...)
	}
	if o.Spread {
		slices.SortFunc(all, func(a, b replica) int { return cmp.Compare(maphash.String(o.seed, a.at), maphash.String(o.seed, b.at)) })
	}
	return all
}

// lookUp sorts what it finds, so that every client prefers the same replica.
func (o *order) lookUp(address string) (found []replica) {
	name, port, err := net.SplitHostPort(address)
	if err != nil || strings.HasPrefix(address, "unix:") || net.ParseIP(name) != nil {
		return []replica{{address, address}}
	}
	ctx, cancel := context.WithTimeout(context.Background(), lookupTimeout)
	defer cancel()
	ips, _ := o.Resolver.LookupHost(ctx, name)
	for _, ip := range slices.Sorted(slices.Values(ips)) {
		found = append(found, replica{address, net.JoinHostPort(ip, port)})
	}
	return found
}
