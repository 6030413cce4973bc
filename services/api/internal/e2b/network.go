package e2b

import (
	"bytes"
	"encoding/json"
	"errors"
	"net/http"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/hostname"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

// maxNetworkEntries keeps each list well within a policy's limit of rules.
const maxNetworkEntries = 400

// network is E2B's network settings, of a create or an update.
type network struct {
	AllowOut []string `json:"allowOut"`
	DenyOut  []string `json:"denyOut"`
	Internet *bool    `json:"allow_internet_access"`
	// PublicTraffic changes nothing: a port always needs a token.
	PublicTraffic   *bool  `json:"allowPublicTraffic"`
	MaskRequestHost string `json:"maskRequestHost"`

	LocalhostPorts *bool           `json:"exposeLocalhostPorts"`
	Rules          json.RawMessage `json:"rules"`
	Proxy          json.RawMessage `json:"egressProxy"`
	DNSServers     json.RawMessage `json:"dnsServers"`
	HTTPSPorts     json.RawMessage `json:"httpsPorts"`
}

// UnmarshalJSON refuses an unknown field, which may be meant to forbid something.
func (n *network) UnmarshalJSON(data []byte) error {
	type fields network
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	err := decoder.Decode((*fields)(n))
	if _, wrongType := errors.AsType[*json.UnmarshalTypeError](err); err == nil || wrongType {
		return err
	}
	return fault.Invalid("network", "%.100s, which Glovebox cannot enforce", strings.TrimPrefix(err.Error(), "json: "))
}

var hostAndPort = regexp.MustCompile(`^[A-Za-z0-9._-]{1,253}(:[0-9]{1,5})?$`)

func (n *network) check() error {
	switch {
	case isSet(n.Rules):
		return noSecrets.err()
	case isSet(n.Proxy), isSet(n.DNSServers):
		return unsupported("a sandbox's own proxy or name servers", "each host's egress resolves names and dials for its sandboxes, as the operator has set it up")
	case isSet(n.HTTPSPorts):
		return unsupported("HTTPS to a sandbox's ports", "serve plain HTTP there, or forward the port with `glovebox sandbox port`")
	case isFalse(n.LocalhostPorts):
		return unsupported("hiding the ports that listen on localhost", "every port needs the sandbox's token; use a Unix socket for one that its holder must not reach")
	case n.MaskRequestHost != "" && !hostAndPort.MatchString(maskedHost(n.MaskRequestHost, 1)):
		return fault.Invalid("maskRequestHost", "must be a host, as in app.example:${PORT}")
	}
	_, err := n.egress(nil).reach()
	return err
}

// egress takes the internet as denied if either place says so.
func (n *network) egress(internet *bool) *egress {
	if internet == nil || isFalse(n.Internet) {
		internet = n.Internet
	}
	return &egress{internet, n.AllowOut, n.DenyOut}
}

// egress is what a client has asked a sandbox to reach.
type egress struct {
	Internet *bool    `json:"internet,omitempty"`
	AllowOut []string `json:"allowOut,omitempty"`
	DenyOut  []string `json:"denyOut,omitempty"`
}

// reach is an egress in Glovebox's terms. It never has more.
type reach struct {
	// open asks for the whole internet.
	open        bool
	allow, deny []string
	// withheld and tlsOnly say how it was narrowed to fit a ceiling.
	withheld, tlsOnly bool
}

// reach follows E2B in that allowOut beats a denial of everything. A list of hosts allows only those.
func (e *egress) reach() (out reach, err error) {
	allow, allowAll, allowedRange, err := readEntries("allowOut", e.AllowOut)
	if err != nil {
		return out, err
	}
	deny, denyAll, deniedRange, err := readEntries("denyOut", e.DenyOut)
	if err != nil {
		return out, err
	}
	denyAll = denyAll || isFalse(e.Internet)
	switch {
	case allowedRange != "":
		return out, fault.Invalid("allowOut", "%q is an address, and Glovebox's rules match names; list the hosts' names", allowedRange)
	case deniedRange != "" && (!denyAll || len(e.AllowOut) > 0):
		return out, fault.Invalid("denyOut", "%q is an address, and Glovebox's rules match names; deny hosts by name, or deny 0.0.0.0/0 and list the "+
			"hosts to allow. Private and metadata addresses are out of reach anyway", deniedRange)
	case allowAll:
		return reach{open: true, deny: deny}, nil
	}
	return reach{open: !denyAll && len(allow) == 0, allow: allow, deny: deny}, nil
}

// readEntries returns a list's hosts, whether it has everything, and one of its narrower ranges of addresses.
func readEntries(field string, entries []string) (hosts []string, all bool, narrower string, _ error) {
	if len(entries) > maxNetworkEntries {
		return nil, false, "", fault.Invalid(field, "has more than %d entries", maxNetworkEntries)
	}
	for _, entry := range entries {
		prefix, notRange := netip.ParsePrefix(entry)
		host, err := hostname.Normal(entry)
		switch {
		case entry == "*", notRange == nil && prefix.Bits() == 0 && (prefix.Addr().Is4() || field == "denyOut"):
			all = true
		case notRange == nil, errors.Is(err, hostname.ErrAddress):
			narrower = entry[:min(len(entry), 64)]
		case err != nil:
			return nil, false, "", fault.Invalid(field, "%.100q %v", entry, err)
		case !slices.Contains(hosts, host):
			hosts = append(hosts, host)
		}
	}
	return hosts, all, narrower, nil
}

// updateNetwork replaces all of a sandbox's rules. They are its task's, so it must be alone there.
func (a *Adapter) updateNetwork(w http.ResponseWriter, r *http.Request) error {
	ctx := r.Context()
	var asked network
	if err := readBody(w, r, &asked); err != nil {
		return err
	}
	if err := asked.check(); err != nil {
		return err
	}
	sandbox, err := a.started(r)
	if err != nil {
		return err
	}
	for other, err := range a.sandboxes(ctx, &v1.ListSandboxesRequest{TaskId: sandbox.TaskId}) {
		if err != nil {
			return err
		}
		if other.Id != sandbox.Id {
			return fault.Precondition("sandbox %s shares its task's policy with %s, as forks do; change that for all with `glovebox policy apply`, "+
				"or create a sandbox with rules of its own from a snapshot", sandbox.Id, other.Id)
		}
	}
	kept := options{Egress: asked.egress(nil)}
	policy, err := a.policyLike(ctx, sandbox.TaskId, kept.Egress)
	if err != nil {
		return err
	}
	_, err = a.api.Policies.ApplyPolicy(ctx, &v1.ApplyPolicyRequest{TaskId: sandbox.TaskId, Policy: policy})
	if connect.CodeOf(err) == connect.CodePermissionDenied {
		return fault.Denied("the rules of sandbox %s stay as they were: %s", sandbox.Id, shown.Public(ctx, err).Message())
	}
	if err == nil {
		err = a.changeOptions(ctx, sandbox.Id, kept)
	}
	if err == nil {
		w.WriteHeader(http.StatusNoContent)
	}
	return a.unlessEnded(r, err)
}
