package cli

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
)

type entry = glovebox.Entry

var entryFamilies = []string{
	"approval", "artifact", "audit", "body", "budget", "call", "connector", "egress", "file", "grant", "group", "host",
	"input", "key", "member", "pack", "policy", "port", "preview", "rules", "run", "sandbox", "secret", "signin", "snapshot",
	"task", "template", "tenant", "tool", "usage", "volume", "webhook", "write",
}

func auditListCommand() *cobra.Command {
	var filter glovebox.EntryFilter
	var types, except string
	var follow bool
	var most uint
	var from, to uint64
	cmd := leaf("list", "List the log's entries, oldest first", nil, func(cmd *cobra.Command, client *glovebox.Client, _ []string) error {
		if err := refuseEmpty(cmd, "sandbox", "task", "run", "key", "type", "except", "search"); err != nil {
			return err
		}
		hasFrom, hasTo := cmd.Flags().Changed("from"), cmd.Flags().Changed("to")
		switch {
		case follow && !filter.Until.IsZero():
			return usagef("--follow has no end; drop it or --until")
		case follow && hasTo:
			return usagef("--follow has no end; drop it or --to")
		case hasTo && to < from:
			return usagef("--to %d is below --from %d", to, from)
		case max(from, to) > math.MaxInt64:
			return usagef("no entry has the number %d", max(from, to))
		}
		filter.Start = new(int64(from))
		entries := client.ListEntries(cmd.Context(), filter)
		if hasTo {
			entries = upTo(entries, int64(to))
		}
		if most > 0 && hasFrom {
			entries = limit(entries, most)
		} else if most > 0 {
			newest := filter
			if newest.Start = nil; hasTo {
				newest.Start = new(int64(to))
			}
			entries = newestEntries(cmd.Context(), client, newest, most)
		}
		if follow {
			entries = thenFollow(cmd.Context(), client, filter, entries)
		} else if wantsJSON(cmd) {
			return view[*entry]{}.printList(cmd, entries)
		}
		return printStream(cmd, entries, formatEntry)
	})
	cmd.Example = `  glovebox audit list --type egress --since 1h --follow`
	flags := cmd.Flags()
	sandboxFilterFlag(cmd, &filter.SandboxID)
	taskFilterFlag(cmd, &filter.TaskID)
	runFilterFlag(cmd, &filter.RunID)
	keyFilterFlag(cmd, &filter.KeyID)
	flags.StringVar(&types, "type", "", "only those of a `TYPE`, such as egress.denied, or of a family, such as egress; commas part several")
	flags.StringVar(&except, "except", "", "none of this `TYPE` or family; commas part several")
	flags.StringVar(&filter.Search, "search", "", "only those that have all these `WORDS` in their type, ids or details")
	flags.Uint64Var(&from, "from", 0, "start at this entry's `NUMBER`; --limit then keeps the oldest")
	flags.Uint64Var(&to, "to", 0, "end at this entry's `NUMBER`")
	for _, name := range []string{"search", "from", "to"} {
		completeFlag(cmd, name, cobra.NoFileCompletions)
	}
	completeFlag(cmd, "except", oneOf(entryFamilies...))
	completeFlag(cmd, "type", oneOf(entryFamilies...))
	flags.Var((*moment)(&filter.Since), "since", "only those from this time on, such as 2026-03-01, 2026-03-01T12:00:00Z or 90m for that long ago")
	flags.Var((*moment)(&filter.Until), "until", "only those before this time")
	completeFlag(cmd, "since", cobra.NoFileCompletions)
	completeFlag(cmd, "until", cobra.NoFileCompletions)
	flags.BoolVarP(&follow, "follow", "f", false, "go on printing entries as they are added")
	limitFlag(cmd, &most)
	cmd.PreRun = func(*cobra.Command, []string) {
		filter.ExceptTypes = splitTypes(except)
		if filter.Types = splitTypes(types); len(filter.Types) == 1 {
			filter.Type, filter.Types = filter.Types[0], nil
		}
	}
	return cmd
}

// splitTypes reads a list with commas, in which a family may lack its `.*`.
func splitTypes(list string) (types []string) {
	for name := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' }) {
		if !strings.Contains(name, ".") {
			name += ".*"
		}
		types = append(types, name)
	}
	return types
}

// upTo ends a list, oldest first, after a number.
func upTo(list iter.Seq2[*entry, error], last int64) iter.Seq2[*entry, error] {
	return func(yield func(*entry, error) bool) {
		for e, err := range list {
			if e.GetNumber() > last || !yield(e, err) {
				return
			}
		}
	}
}

// newestEntries yields the last n, oldest first.
func newestEntries(ctx context.Context, client *glovebox.Client, filter glovebox.EntryFilter, n uint) iter.Seq2[*entry, error] {
	filter.NewestFirst = true
	return func(yield func(*entry, error) bool) {
		var newest []*entry
		for e, err := range limit(client.ListEntries(ctx, filter), n) {
			if err != nil {
				yield(nil, err)
				return
			}
			newest = append(newest, e)
		}
		for _, e := range slices.Backward(newest) {
			if !yield(e, nil) {
				return
			}
		}
	}
}

// thenFollow yields a list, and then the entries that come after it.
func thenFollow(ctx context.Context, client *glovebox.Client, filter glovebox.EntryFilter, list iter.Seq2[*entry, error]) iter.Seq2[*entry, error] {
	return func(yield func(*entry, error) bool) {
		next := *filter.Start
		// The API follows by number alone, so after an empty list it would send all that is older.
		if anyTime := filter; !filter.Since.IsZero() {
			anyTime.Since, anyTime.Start = time.Time{}, nil
			for e, err := range newestEntries(ctx, client, anyTime, 1) {
				if err != nil {
					yield(nil, err)
					return
				}
				next = max(next, e.GetNumber()+1)
			}
		}
		for e, err := range list {
			if !yield(e, err) || err != nil {
				return
			}
			next = max(next, e.GetNumber()+1)
		}
		client.FollowEntries(ctx, next, filter)(yield)
	}
}

// formatEntry keeps two spaces in a row for between the words, so that no detail can be padded to pass for an entry.
func formatEntry(e *entry) string {
	words := []string{
		fmt.Sprintf("%6d", e.GetNumber()), formatTime(e.GetTime()), fmt.Sprintf("%-15s", e.GetType()),
		e.GetKeyId(), e.GetTaskId(), e.GetSandboxId(), e.GetRunId(),
	}
	for _, name := range slices.Sorted(maps.Keys(e.GetDetails())) {
		detail := formatCommand([]string{name}, 0) + "=" + formatCommand([]string{e.GetDetails()[name]}, 0)
		words = append(words, strings.ReplaceAll(detail, "  ", ` \x20`))
	}
	if e.GetDropped() {
		words = append(words, "(details dropped)")
	}
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), "  ")
}
