package joins

import (
	"context"
	"slices"
	"time"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/gen/joinv1"
	"github.com/glovebox-dev/glovebox/internal/identity"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/events"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

// checkName also refuses the services' names, which would give no right but would mislead whoever reads a log.
func checkName(field, id string) error {
	if !identity.ValidHostID(id) {
		return fault.Invalid(field, "use up to 32 lower-case letters, digits and hyphens")
	}
	if slices.Contains(identity.Services, identity.Service(id)) || slices.Contains([]string{"tools", "hostagent", "egress"}, id) {
		return fault.Invalid(field, "%q is the name of a service", id)
	}
	return nil
}

// Join spends a token. from is the caller's address, for the log.
func (s *Service) Join(ctx context.Context, req *joinv1.JoinRequest, from string) (*joinv1.Certificate, error) {
	if err := checkName("host_id", req.HostId); err != nil {
		return nil, err
	}
	token := identity.Token{Secret: req.Secret}
	holder := identity.Holder{Name: identity.Host(req.HostId), JoinID: token.JoinID()}
	var signed identity.Bundle
	err := s.commit(ctx, func(q *db.Queries) (*v1.Event, error) {
		// The lock has the replicas take their turns with one token.
		stored, err := q.LockHostToken(ctx, token.Hash())
		switch {
		case store.NoRow(err):
			return nil, fault.New(connect.CodeUnauthenticated, "the token is unknown or has expired, or the key that made it was revoked or stopped; make another with `glovebox host token`")
		case err != nil:
			return nil, err
		case stored.HostID != "" && stored.HostID != req.HostId:
			return nil, fault.Denied("the token is for the host %s; pass that as --host-id", stored.HostID)
		}
		if signed, err = s.sign(holder, req.Request); err != nil {
			return nil, err
		}
		join := db.InsertJoinParams{ID: holder.JoinID, HostID: req.HostId, KeyHash: keyHash(signed), KeyTenant: stored.KeyTenant, ExpiresAt: signed.Expires()}
		event := certified("host.joined", stored.KeyTenant, signed, from)
		event.KeyId = stored.KeyID
		earlier, err := q.GetJoin(ctx, join.ID)
		if store.NoRow(err) {
			return event, takeName(ctx, q, join)
		} else if err != nil {
			return nil, err
		}
		if earlier.KeyHash != join.KeyHash || earlier.HostID != join.HostID {
			return nil, fault.Denied("the token was already spent, by the host %s; if you did not expect that, run `glovebox host remove %[1]s`", earlier.HostID)
		}
		event.Type = "host.renewed"
		_, err = extend(ctx, q, signed)
		return event, err
	})
	if err != nil {
		return nil, err
	}
	return &joinv1.Certificate{Chain: signed.DER(), EgressAuthority: s.EgressAuthority}, nil
}

func takeName(ctx context.Context, q *db.Queries, join db.InsertJoinParams) error {
	if err := q.RetireExpiredJoin(ctx, join.HostID); err != nil {
		return err
	}
	if taken, err := q.InsertJoin(ctx, join); err != nil {
		return err
	} else if taken == 0 {
		return fault.New(connect.CodeAlreadyExists, "the name %s belongs to a host that has joined; choose another, or run `glovebox host remove %[1]s`", join.HostID)
	}
	// The newcomer would get their secrets and volumes.
	left, err := q.CountResidents(ctx, join.HostID)
	if err == nil && left > 0 {
		return fault.Unavailable("the last host with the name %s still has %d sandboxes, which end with its lease; try again shortly", join.HostID, left)
	}
	return err
}

// Renew certifies a new key of a host that [Service.Admit] has let in.
func (s *Service) Renew(ctx context.Context, holder identity.Holder, req *joinv1.RenewRequest, from string) (*joinv1.Certificate, error) {
	if _, isHost := holder.Name.HostID(); !isHost {
		return nil, fault.Denied("only a host that has joined can renew its certificate here")
	}
	signed, err := s.sign(holder, req.Request)
	if err != nil {
		return nil, err
	}
	err = s.commit(ctx, func(q *db.Queries) (*v1.Event, error) {
		tenant, err := extend(ctx, q, signed)
		return certified("host.renewed", tenant, signed, from), err
	})
	if err != nil {
		return nil, err
	}
	return &joinv1.Certificate{Chain: signed.DER()}, nil
}

// Admit refuses the holder of a cell's certificate, unless it is a host whose join is in force.
func (s *Service) Admit(ctx context.Context, holder identity.Holder) error {
	id, isHost := holder.Name.HostID()
	if !isHost {
		return fault.Denied("this port is for hosts")
	}
	join, err := s.Store.GetJoin(ctx, holder.JoinID)
	if store.NoRow(err) || err == nil && (join.HostID != id || join.RemovedAt != nil || time.Now().After(join.ExpiresAt)) {
		return errOut(id)
	}
	return err
}

func errOut(id string) error {
	return fault.Denied("host %s was removed from this cell, or its certificate has expired; make a token with `glovebox host token`, and run `glovebox join` again", id)
}

func (s *Service) sign(holder identity.Holder, request []byte) (identity.Bundle, error) {
	if s.Authority == nil {
		return identity.Bundle{}, errNoAuthority()
	}
	key, err := identity.RequestedKey(request)
	if err != nil {
		return identity.Bundle{}, fault.Invalid("request", "%v", err)
	}
	signed, err := s.Authority.SignHost(holder, key, time.Now(), s.Life)
	if err != nil {
		return signed, fault.Precondition("%v", err)
	}
	return signed, nil
}

// extend records a further certificate of a join, and returns the tenant whose log has the host.
func extend(ctx context.Context, q *db.Queries, signed identity.Bundle) (tenant string, err error) {
	id, _ := signed.Holder().Name.HostID()
	if tenant, err = q.ExtendJoin(ctx, signed.Expires(), signed.Holder().JoinID, id); store.NoRow(err) {
		return "", errOut(id)
	}
	return tenant, err
}

func keyHash(signed identity.Bundle) string {
	return events.SHA256(signed.Chain[0].RawSubjectPublicKeyInfo)
}

func certified(kind, tenant string, signed identity.Bundle, from string) *v1.Event {
	id, _ := signed.Holder().Name.HostID()
	return &v1.Event{Type: kind, Tenant: tenant, Details: map[string]string{
		"host": id, "join": signed.Holder().JoinID, "expires": formatTime(signed.Expires()),
		events.Private + "key_sha256": keyHash(signed), events.Private + "address": from,
	}}
}
