package history

import (
	"strconv"
	"time"
)

// meterSlack is how much longer a host may meter a sandbox than the API lists it as live.
const meterSlack = 2 * time.Second

// charges checks that each bill is what the log's readings add up to, each counted once,
// and that no sandbox is metered for longer than it lived.
func (c *checker) charges() {
	for tenant, entries := range c.Books.Logs {
		for _, meter := range []string{"cpu_ms", "memory_mib_ms", "egress_bytes"} {
			// Readings are cumulative within a series.
			greatest := map[[2]string]int64{}
			for _, e := range entries {
				if e.Type == "usage.metered" {
					reading, _ := strconv.ParseInt(e.Details[meter], 10, 64)
					series := [2]string{e.SandboxID, e.Details["series"]}
					greatest[series] = max(greatest[series], reading)
				}
			}
			var total int64
			used := map[string]int64{}
			for series, reading := range greatest {
				used[series[0]] += reading
				total += reading
			}
			if billed := c.Books.Billed[tenant][meter]; billed != total {
				c.report(WrongCharge, "%s is billed %d %s, and its log adds up to %d", tenant, billed, meter, total)
			}
			if meter == "memory_mib_ms" {
				c.lifetimes(used)
			}
		}
	}
}

func (c *checker) lifetimes(memoryUsed map[string]int64) {
	for id, used := range memoryUsed {
		sandbox := c.sandboxes[id]
		if sandbox == nil {
			c.report(WrongCharge, "%s is metered, and the API does not list it", id)
			continue
		}
		lived := sandbox.EndedAt.AsTime().Sub(sandbox.CreatedAt.AsTime())
		if paid := time.Duration(used/int64(sandbox.MemoryMib)) * time.Millisecond; sandbox.EndedAt != nil && paid > lived+meterSlack {
			c.report(WrongCharge, "%s ended %s after %v, and is billed for %v", id, sandbox.Ending, lived, paid)
		}
	}
}
