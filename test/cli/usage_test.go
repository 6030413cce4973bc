package cli

import (
	"fmt"
	"strings"
	"testing"

	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestUsageAndTheInvoice(t *testing.T) {
	sh := newShell(t)
	task := sh.json(run+"-- python3 -c", "sum(range(3000000))").text("taskId")
	stack.Eventually(t, func() error {
		if usage := sh.ok("usage --by task --task " + task); !strings.Contains(usage, task+"  cpu_ms") {
			return fmt.Errorf("the usage is %q", usage)
		}
		return nil
	})
	contains(t, sh.ok("usage --by day"), "DAY", "  cpu_ms")
	contains(t, sh.ok("usage --by task --top 1"), "NAME", task+"  cpu_ms")
	sh.refused(1, "usage --top 1", "key or task")
	currency := sh.json("prices").text("currency")
	equal(t, sh.json("usage").text("currency"), currency)
	contains(t, sh.ok("prices"), "cpu_ms", strings.ToUpper(currency))
	contains(t, sh.ok("invoice"), "cpu_ms", "Total for", currency)
	contains(t, sh.ok("invoice --csv"), "tenant,month,meter,", ",cpu_ms,key_")
	equal(t, strings.Contains(sh.ok("invoice --csv --month 2020-01"), "cpu_ms"), false)
	equal(t, strings.Contains(sh.ok("usage --from 2020-01-01 --to 2020-01-31 --by key"), "key_"), false)
	sh.withKey("wrong").refused(1, "invoice --csv", "unauthenticated", "GLOVEBOX_KEY")
	sh.refused(2, "invoice --csv --json", "drop one")
}

func TestBudgetsAreSetAndShown(t *testing.T) {
	sh, name := operatorShell(t), newName()
	contains(t, sh.ok("tenant create "+name+" --budget 250"), "Budget:", "250 (ok)")
	contains(t, sh.ok("tenant update "+name+" --budget 12.5"), "12.5 (ok)")
	contains(t, sh.ok("tenant list"), "BUDGET", "12.5 (ok)")
	equal(t, strings.Contains(sh.ok("tenant update "+name+" --budget none"), "Budget:"), false)

	sh = newShell(t)
	sh.ok("task create --budget 7.25")
	contains(t, sh.ok("task list"), "7.25 (ok)")
	sh.write("policy", "files: {deny: [/etc/passwd]}")
	task := sh.json("sandbox get " + sh.sandbox("--budget", "3", "--policy", "policy")).text("taskId")
	contains(t, sh.ok("task get "+task), "3 (ok)", "/etc/passwd")
}

func TestARunSaysThatItsBudgetKilledIt(t *testing.T) {
	result := newShell(t).try(run+"--budget 0.000001 -- python3 -c", "import time\nwhile time.process_time() < 1: pass\ntime.sleep(50)")
	equal(t, result.Code, 137)
	contains(t, result.Stderr, "killed", "budget")
}
