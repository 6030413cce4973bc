package main

import (
	"fmt"
	"time"
)

// verdict is one figure beside its target.
type verdict struct {
	what, relation string
	figure, target float64
	met            bool
}

func (v verdict) String() string {
	word := "met"
	if !v.met {
		word = "MISSED"
	}
	return fmt.Sprintf("%-60s %6.2f   %s %-5g %s", v.what, v.figure, v.relation, v.target, word)
}

// verdicts are those of the part that is running.
var verdicts []verdict

func atMost(what string, figure, target float64) {
	judge(verdict{what, "≤", figure, target, figure <= target})
}

func atLeast(what string, figure, target float64) {
	judge(verdict{what, "≥", figure, target, figure >= target})
}

func judge(v verdict) {
	verdicts = append(verdicts, v)
	fmt.Println(v)
}

// outcome is what became of one part.
type outcome struct {
	name     string
	took     time.Duration
	verdicts []verdict
	err      error
}

func summarize(outcomes []outcome) {
	fmt.Printf("\n== all\n%-18s %-60s %6s   %-7s %s\n", "part", "", "figure", "target", "verdict")
	for _, o := range outcomes {
		part := fmt.Sprintf("%s, %.0f s", o.name, o.took.Seconds())
		for _, v := range o.verdicts {
			fmt.Printf("%-18s %s\n", part, v)
			part = ""
		}
		if o.err != nil {
			fmt.Printf("%-18s FAILED\n", part)
		}
	}
}
