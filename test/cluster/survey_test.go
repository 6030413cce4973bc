package cluster

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"strings"

	"github.com/glovebox-dev/glovebox/internal/audit"
	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/cluster/history"
)

func collect[Item any](list iter.Seq2[Item, error]) (items []Item, _ error) {
	for item, err := range list {
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, nil
}

// state asks the API, the hosts and the kernel what lives.
func (l *load) state(ctx context.Context) (history.State, error) {
	state := history.State{Tenants: map[string]history.Tenant{}, Reported: map[string]int{}}
	for _, n := range l.tenants {
		found, tenantErr := n.admin[0].Tenants.GetTenant(ctx, &v1.GetTenantRequest{Name: n.name})
		sandboxes, sandboxesErr := collect(n.admin[0].ListSandboxes(ctx, glovebox.SandboxFilter{State: "all"}))
		runs, runsErr := collect(n.admin[1].ListRuns(ctx, glovebox.RunFilter{}))
		if err := errors.Join(tenantErr, sandboxesErr, runsErr); err != nil {
			return state, err
		}
		state.Tenants[n.name] = history.Tenant{Quota: int(found.Settings.GetMaxSandboxes()), Used: int(found.LiveSandboxes), Sandboxes: sandboxes, Runs: runs}
	}
	hosts, err := l.operator.Fleet.ListHosts(ctx, &v1.ListHostsRequest{})
	if len(hosts.GetItems()) != len(l.hosts) {
		return state, errors.Join(fmt.Errorf("the API lists %d hosts", len(hosts.GetItems())), err)
	}
	for _, h := range hosts.Items {
		state.Reported[h.Id] = int(h.Sandboxes)
	}
	for _, arguments := range processes("cmdline") {
		name, _, _ := strings.Cut(arguments, "\x00")
		if id, found := strings.CutPrefix(name, breath); found {
			state.Breathing = append(state.Breathing, id)
		}
	}
	return state, nil
}

// books asks the ledger for the logs and the bills.
func (l *load) books(ctx context.Context) (history.Books, error) {
	books := history.Books{Logs: map[string][]audit.Entry{}, Billed: map[string]map[string]int64{}}
	for _, n := range l.tenants {
		entries, logErr := verifiedLog(ctx, n.admin[0].Client, l.auditKey)
		usage, usageErr := n.admin[1].GetUsage(ctx, glovebox.UsageFilter{From: "2000-01-01"})
		if err := errors.Join(logErr, usageErr); err != nil {
			return books, fmt.Errorf("the books of %s: %w", n.name, err)
		}
		books.Logs[n.name], books.Billed[n.name] = entries, map[string]int64{}
		for _, item := range usage.Items {
			books.Billed[n.name][item.Meter] = item.Quantity
		}
	}
	status, err := l.operator.Usage.GetLedgerStatus(ctx, &v1.GetLedgerStatusRequest{})
	books.Unlogged = status.GetWaiting()
	for _, aside := range status.GetSetAside() {
		books.Unlogged += aside.Count
	}
	return books, err
}

func verifiedLog(ctx context.Context, admin *glovebox.Client, key string) (entries []audit.Entry, _ error) {
	var export bytes.Buffer
	if err := admin.ExportAudit(ctx, "jsonl", &export); err != nil {
		return nil, err
	}
	if _, err := audit.Verify(bytes.NewReader(export.Bytes()), key, ""); err != nil {
		return nil, err
	}
	lines := bufio.NewScanner(&export)
	for lines.Scan() {
		var line struct{ Entry *audit.Entry }
		if err := json.Unmarshal(lines.Bytes(), &line); err != nil {
			return nil, err
		}
		if line.Entry != nil {
			entries = append(entries, *line.Entry)
		}
	}
	return entries, lines.Err()
}
