# The one module behind every egress decision.
#
# input.allow, input.deny, input.raising and each of input.ceilings hold only the
# rules whose host pattern covers the host in question. A rule's `ports` maps each
# protocol that it speaks to a port, or to 0 for any. A rule without `methods` or
# `paths` does not limit them.
#
# The rest of the input is the question: protocol, port, labels, and for a
# request its methods and what its path matches. A rule's `paths` is the id of
# its patterns: `within` has the ids that match every reading of the path, and
# `touched` those that match any.
# `opening` is an inspected connection, whose requests are not known yet.
# `opaque` is a connection whose content will never be known.
package glovebox.egress

verdict := {"cause": "deny", "listed": listed, "rule": min(denials)} if {
	count(denials) > 0
} else := {"cause": "read-only", "listed": listed, "rules": matched} if {
	beyond_read_only
} else := {"cause": "allow", "listed": true, "rules": granted, "risk": risk, "raised": raised} if {
	count(granted) > 0
} else := {"cause": "ceiling", "listed": true, "ceiling": min(short_ceilings(eligible[0]))} if {
	count(eligible) > 0
} else := {"cause": shortfall, "listed": listed, "ceiling": min(short)} if {
	short := short_ceilings({"needs": "host"})
	count(short) > 0
} else := {"cause": shortfall, "listed": listed, "rules": matched, "fixable": true, "risk": risk, "raised": raised}

# fit is the verdict on input.rule, of which the question describes a part, before anything runs.
# A denial that leaves some of the rule's requests is no fault.
fit := {"cause": "deny", "rule": min(whole)} if {
	whole := {rule.id | some rule in input.deny; touches(rule); not partial(rule)}
	count(whole) > 0
} else := {"cause": "read-only"} if {
	beyond_read_only
} else := {"cause": "inexact"} if {
	too_broad(input.rule)
} else := {"cause": "ceiling", "ceiling": min(short)} if {
	short := short_ceilings(input.rule)
	count(short) > 0
} else := {"cause": "allow"}

partial(rule) if {
	rule.limits_requests
	not input.opaque
}

# Allowing: a rule must hold for every method and every reading.

matching := [rule | some rule in input.allow; admits(rule)]

matched := [rule.id | some rule in matching]

listed := count(matching) > 0

eligible := [rule | some rule in matching; accepts_labels(rule); not too_broad(rule)]

granted := [rule.id | some rule in eligible; count(short_ceilings(rule)) == 0]

shortfall := "unlisted" if {
	not listed
} else := "inexact" if {
	some rule in matching
	accepts_labels(rule)
} else := "labels"

admits(rule) if {
	rule.ports[input.protocol] in {0, input.port}
	not exceeds(rule)
}

exceeds(rule) if {
	rule.methods
	not input.opening
	some method in input.methods
	not rule.methods[method]
}

exceeds(rule) if {
	rule.paths
	not input.opening
	not rule.paths in input.within
}

exceeds(rule) if {
	rule.preset
	input.upgrade
}

accepts_labels(rule) if input.labels - rule.accepts == set()

accepts_labels(rule) if rule.accepts["*"]

# Trust.

beyond_read_only if {
	input.trust == "read-only"
	input.unsafe
}

too_broad(rule) if {
	input.trust in {"untrusted", "strict"}
	not rule.exact
}

# Ceilings: one rule of each must cover the question, its labels and the scope.

short_ceilings(rule) := {i | some i, ceiling in input.ceilings; not covers(ceiling, rule)}

covers(ceiling, rule) if {
	some limit in ceiling
	limit.grants[rule.needs]
	admits(limit)
	accepts_labels(limit)
	not lacks_scope(limit, rule)
}

lacks_scope(limit, rule) if {
	scope := rule.scope
	not limit.scopes[scope]
	not limit.scopes["*"]
}

# Denying: one method and one reading are enough.

denials := {rule.id | some rule in input.deny; touches(rule)}

touches(rule) if {
	rule.port in {0, input.port}
	not misses(rule)
}

misses(rule) if {
	input.opening
	rule.limits_requests
}

misses(rule) if {
	rule.methods
	not input.opaque
	rule.methods & input.methods == set()
}

misses(rule) if {
	rule.paths
	not input.opaque
	not rule.paths in input.touched
}

# Risk is a level: 0 for read, 1 for write, and so on. It is matched like a
# denial, so that another spelling or protocol cannot slip under it.

risk := max({limit.risk | limit := input.ceilings[_][_]; limit.risk; touches(limit)} | {least_risk})

# What the task's own rules state stays apart, so that it cannot hide the ceilings' word.
raised := max({rule.risk | some rule in input.raising; touches(rule)} | {0})

least_risk := 1 if {
	input.opaque
	not called_read
} else := 0

# Only the tenant's ceiling, which is first, can lower the risk of what is not inspected.
called_read if {
	some limit in input.ceilings[0]
	limit.risk == 0
	admits(limit)
}
