package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
)

func wantsJSON(cmd *cobra.Command) bool {
	wanted, _ := cmd.Flags().GetBool("json")
	return wanted
}

// reply is an API message inside a JSON value.
type reply struct{ proto.Message }

func (r reply) MarshalJSON() ([]byte, error) {
	return protojson.MarshalOptions{EmitUnpopulated: true}.Marshal(r.Message)
}

func printJSON(cmd *cobra.Command, value any) error { return writeJSON(cmd.OutOrStdout(), value, "  ") }

func writeJSON(w io.Writer, value any, indent string) error {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	_, err := w.Write(escapeJSON([]byte(text.String())))
	return err
}

// printBrief prints the reply for programs, or one line, if any, for people.
func printBrief(cmd *cobra.Command, message proto.Message, line string) error {
	if wantsJSON(cmd) {
		return printJSON(cmd, reply{message})
	}
	if line == "" {
		return nil
	}
	_, err := fmt.Fprintln(cmd.OutOrStdout(), escape(line))
	return err
}

// column is one fact about an item.
type column[Item any] struct {
	title string
	value func(Item) string
}

// view is how people see one kind of item: a list has the columns, a single item the
// details too, and then the texts, which may have several lines.
type view[Item proto.Message] struct{ columns, details, texts []column[Item] }

func (v view[Item]) printOne(cmd *cobra.Command, item Item) error {
	if wantsJSON(cmd) {
		return printJSON(cmd, reply{item})
	}
	table := newTable(cmd)
	for _, columns := range [][]column[Item]{v.columns, v.details} {
		for _, c := range columns {
			if value := c.value(item); value != "" {
				fmt.Fprintf(table, "%s:\t%s\n", c.title, escape(value))
			}
		}
	}
	for _, c := range v.texts {
		title := c.title + ":"
		for line := range strings.Lines(c.value(item)) {
			fmt.Fprintf(table, "%s\t%s\n", title, escape(strings.TrimRight(line, "\r\n")))
			title = ""
		}
	}
	return table.Flush()
}

// printList prints nothing unless every page arrived.
func (v view[Item]) printList(cmd *cobra.Command, pages iter.Seq2[Item, error]) error {
	var items []Item
	for item, err := range pages {
		if err != nil {
			return err
		}
		items = append(items, item)
	}
	return v.printItems(cmd, items)
}

func (v view[Item]) printItems(cmd *cobra.Command, items []Item) error {
	if wantsJSON(cmd) {
		replies := make([]reply, len(items))
		for i, item := range items {
			replies[i] = reply{item}
		}
		return printJSON(cmd, map[string][]reply{"items": replies})
	}
	table := newTable(cmd)
	cells := make([]string, len(v.columns))
	for i, c := range v.columns {
		cells[i] = strings.ToUpper(c.title)
	}
	fmt.Fprintln(table, strings.Join(cells, "\t"))
	for _, item := range items {
		for i, c := range v.columns {
			if cells[i] = escape(c.value(item)); cells[i] == "" {
				cells[i] = "-"
			}
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	return table.Flush()
}

func newTable(cmd *cobra.Command) *tabwriter.Writer {
	return tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
}

// printStream prints each event as it comes, on one line. The opening `ready`
// is an event like any other for programs, and a note for people.
func printStream[Event interface {
	proto.Message
	GetType() string
}](cmd *cobra.Command, events iter.Seq2[Event, error], line func(Event) string) error {
	for event, err := range events {
		switch {
		case err != nil:
		case wantsJSON(cmd):
			err = writeJSON(cmd.OutOrStdout(), reply{event}, "")
		case event.GetType() == "ready":
			warn(cmd, "watching; press Ctrl-C to stop")
		default:
			_, err = fmt.Fprintln(cmd.OutOrStdout(), escape(line(event)))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// limit stops a list after n items, if n is above zero.
func limit[Item any](items iter.Seq2[Item, error], n uint) iter.Seq2[Item, error] {
	return func(yield func(Item, error) bool) {
		var count uint
		for item, err := range items {
			if count++; !yield(item, err) || count == n {
				return
			}
		}
	}
}

func limitFlag(cmd *cobra.Command, n *uint) {
	cmd.Flags().UintVar(n, "limit", 0, "list only the newest `N`")
}
