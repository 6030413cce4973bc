package billing

import (
	"maps"
	"math/big"
	"slices"

	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

// group is what one key, task or day has used, or all of them together.
type group struct {
	id         string
	quantities [meterCount]*big.Int
	costs      [meterCount]*big.Rat
	// total is never rounded.
	total *big.Rat
}

// sumGroups returns the groups in the order of their ids.
func sumGroups(bills map[string]*bill) []*group {
	var groups []*group
	for _, id := range slices.Sorted(maps.Keys(bills)) {
		g := &group{id: id, total: bills[id].cost()}
		for m := range meterCount {
			g.quantities[m], g.costs[m] = bills[id].sum(m)
		}
		groups = append(groups, g)
	}
	return groups
}

// roundAsRunningTotals makes each cost what it adds to its meter's rounded total so far.
// So the costs add up to the rounded sum, and none is off by a millionth or more.
func roundAsRunningTotals(groups []*group) {
	for m := range meterCount {
		exact, before := new(big.Rat), new(big.Rat)
		for _, g := range groups {
			after := decimal(money(exact.Add(exact, g.costs[m])))
			g.costs[m], before = new(big.Rat).Sub(after, before), after
		}
	}
}

func (g *group) items(by string) (items []*gloveboxv1.UsageItem, err error) {
	for m := range meterCount {
		if by != "" && g.quantities[m].Sign() == 0 {
			continue
		}
		item := &gloveboxv1.UsageItem{Meter: m.String(), Cost: money(g.costs[m])}
		if item.Quantity, err = reportable(g.quantities[m]); err != nil {
			return nil, err
		}
		switch by {
		case "key":
			item.KeyId = g.id
		case "task":
			item.TaskId = g.id
		case "day":
			item.Day = g.id
		}
		items = append(items, item)
	}
	return items, nil
}
