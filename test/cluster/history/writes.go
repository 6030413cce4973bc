package history

import "slices"

// writes checks what reached the origin against what approvers decided, and what clients were told.
func (c *checker) writes() {
	approvals := map[string][]Op{}
	for _, op := range c.Ops {
		if op.Kind == Approve && op.Outcome != Refused {
			approvals[op.Token] = append(approvals[op.Token], op)
		}
	}
	replies := map[string]string{}
	for _, arrival := range c.Arrivals {
		if _, again := replies[arrival.Token]; again {
			c.report(WriteTwice, "%s arrived again at %s", arrival.Token, clock(arrival.At))
			continue
		}
		replies[arrival.Token] = arrival.Reply
		if !slices.ContainsFunc(approvals[arrival.Token], func(op Op) bool { return op.Began.Before(arrival.At) }) {
			c.report(WriteUnapproved, "%s arrived at %s, and nobody had approved it", arrival.Token, clock(arrival.At))
		}
		if !arrival.WithSecret {
			c.report(WrongAnswer, "%s arrived without its secret", arrival.Token)
		}
	}
	for op := range c.acknowledged(Write, Connector) {
		if reply, arrived := replies[op.Token]; !arrived || reply != op.Output {
			c.report(WrongAnswer, "the %s %s was answered %q, and the origin said %q", op.Kind, op.Token, op.Output, reply)
		}
	}
}

// sentBySandbox returns the arrivals of each sandbox's writes.
func (h *History) sentBySandbox() map[string][]Arrival {
	senders, sent := map[string]string{}, map[string][]Arrival{}
	for _, op := range h.Ops {
		if op.Kind == Write {
			senders[op.Token] = op.Sandbox
		}
	}
	for _, arrival := range h.Arrivals {
		if sandbox := senders[arrival.Token]; sandbox != "" {
			sent[sandbox] = append(sent[sandbox], arrival)
		}
	}
	return sent
}
