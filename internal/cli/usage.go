package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

type (
	usageItem   = glovebox.UsageItem
	invoiceLine = gloveboxv1.InvoiceLine
	price       = gloveboxv1.Price
)

func usageView(by, currency string) view[*usageItem] {
	owner := map[string][]column[*usageItem]{
		"key":  {{"Key", (*usageItem).GetKeyId}},
		"task": {{"Task", (*usageItem).GetTaskId}},
		"day":  {{"Day", (*usageItem).GetDay}},
	}
	var name []column[*usageItem]
	if by == "key" || by == "task" {
		name = []column[*usageItem]{{"Name", func(u *usageItem) string { return clip(u.GetName(), 40) }}}
	}
	return view[*usageItem]{columns: slices.Concat(owner[by], []column[*usageItem]{
		{"Meter", (*usageItem).GetMeter},
		{"Quantity", func(u *usageItem) string { return formatNumber(u.GetQuantity()) }},
		{"Cost (" + currency + ")", (*usageItem).GetCost},
	}, name)}
}

func usageCommand() *cobra.Command {
	var filter glovebox.UsageFilter
	cmd := leaf("usage", "Sum what was used, and what it costs", nil, func(cmd *cobra.Command, client *glovebox.Client, _ []string) error {
		if err := refuseEmpty(cmd, "task", "key", "tenant"); err != nil {
			return err
		}
		usage, err := client.GetUsage(cmd.Context(), filter)
		if err != nil {
			return err
		}
		if wantsJSON(cmd) {
			return printJSON(cmd, reply{usage})
		}
		return usageView(filter.By, usage.GetCurrency()).printItems(cmd, usage.GetItems())
	})
	dateFlag(cmd, &filter.From, "from", "the first day, in UTC (default the first of this month; with --task, all days)", dayLayout)
	dateFlag(cmd, &filter.To, "to", "the last day", dayLayout)
	choiceFlag(cmd, &filter.By, "by", "give each key, task or day its own sums", []string{"key", "task", "day"})
	cmd.Flags().Uint32Var(&filter.Top, "top", 0, "with --by key or task, list only the `N` costliest, at most 1000")
	taskFilterFlag(cmd, &filter.TaskID)
	keyFilterFlag(cmd, &filter.KeyID)
	tenantFlag(cmd, &filter.Tenant)
	return cmd
}

var invoiceView = view[*invoiceLine]{columns: []column[*invoiceLine]{
	{"Meter", (*invoiceLine).GetMeter},
	{"Quantity", func(l *invoiceLine) string { return formatNumber(l.GetQuantity()) }},
	{"Price", (*invoiceLine).GetPrice},
	{"Per", func(l *invoiceLine) string { return formatNumber(l.GetPer()) }},
	{"Priced from", (*invoiceLine).GetPricedFrom},
	{"Amount", (*invoiceLine).GetAmount},
	{"Key", (*invoiceLine).GetKeyId},
	{"Name", func(l *invoiceLine) string { return clip(l.GetKeyName(), 40) }},
}}

func invoiceCommand() *cobra.Command {
	var tenant, month string
	var csv bool
	cmd := leaf("invoice", "Price a month", nil, func(cmd *cobra.Command, client *glovebox.Client, _ []string) error {
		if err := refuseEmpty(cmd, "tenant"); err != nil {
			return err
		}
		if csv && wantsJSON(cmd) {
			return usagef("--json and --csv both need standard output; drop one")
		}
		if csv {
			text, err := client.GetInvoiceCSV(cmd.Context(), tenant, month)
			if err != nil {
				return err
			}
			return printExact(cmd, string(text))
		}
		invoice, err := client.GetInvoice(cmd.Context(), tenant, month)
		if err != nil {
			return err
		}
		if !wantsJSON(cmd) {
			if err := invoiceView.printItems(cmd, invoice.GetLines()); err != nil {
				return err
			}
		}
		return printBrief(cmd, invoice, fmt.Sprintf("Total for %s in %s: %s %s", invoice.GetTenant(), invoice.GetMonth(), invoice.GetTotal(), invoice.GetCurrency()))
	})
	dateFlag(cmd, &month, "month", "the month, in UTC (default this one so far)", monthLayout)
	cmd.Flags().BoolVar(&csv, "csv", false, "print it as CSV")
	tenantFlag(cmd, &tenant)
	return cmd
}

func pricesCommand() *cobra.Command {
	return leaf("prices", "List every price, past and to come", nil, func(cmd *cobra.Command, client *glovebox.Client, _ []string) error {
		book, err := client.Usage.GetPriceBook(cmd.Context(), &gloveboxv1.GetPriceBookRequest{})
		if err != nil {
			return err
		}
		if wantsJSON(cmd) {
			return printJSON(cmd, reply{book})
		}
		return view[*price]{columns: []column[*price]{
			{"Meter", (*price).GetMeter},
			{"From", (*price).GetFrom},
			{"Price (" + book.GetCurrency() + ")", (*price).GetPrice},
			{"Per", func(p *price) string { return formatNumber(p.GetPer()) }},
		}}.printItems(cmd, book.GetPrices())
	})
}
