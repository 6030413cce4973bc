package engine

import (
	"context"
	"errors"
	"regexp"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/topdown"
)

// A deadline alone does not bound a tenant's module: OPA looks at it only between
// steps, and one step can compare or build a value that doubled with each line.
// So work is counted, in bytes of the operands that each step is about to touch.
const (
	nodeCost    = 16
	stepCost    = 128
	maxOperands = 64 << 10
	maxWork     = 4 << 20
	// The compiler's time multiplies with each level of comprehension.
	maxComprehensionDepth = 3
	maxTermDepth          = 24
)

var errTooMuchWork = errors.New("it does too much work for one decision")

// meter counts the work of one decision.
type meter struct{ spent int }

func (m *meter) evaluate(ctx context.Context, query *topdown.Query, input object) (result *ast.Term, err error) {
	defer func() {
		// A tracer has no other way to stop the step that it is told of.
		if cause := recover(); cause != nil {
			if err, _ = cause.(error); !errors.Is(err, errTooMuchWork) {
				err = errors.New("the evaluator broke down")
			}
		}
	}()
	return evaluate(ctx, query.WithQueryTracer(m), input)
}

func (*meter) Enabled() bool { return true }

func (*meter) Config() topdown.TraceConfig { return topdown.TraceConfig{} }

func (m *meter) TraceEvent(event topdown.Event) {
	size := 0
	measure := func(term *ast.Term) {
		if term == nil {
			return
		}
		ast.WalkTerms(event.Plug(term), func(part *ast.Term) bool {
			text, _ := part.Value.(ast.String)
			if size += nodeCost + len(text); size > maxOperands {
				panic(errTooMuchWork)
			}
			return false
		})
	}
	switch node := event.Node.(type) {
	case *ast.Expr:
		if event.Op == topdown.EvalOp || event.Op == topdown.UnifyOp {
			for _, operand := range node.Operands() {
				measure(operand)
			}
		}
	case *ast.Rule:
		if event.Op == topdown.ExitOp {
			measure(node.Head.Key)
			measure(node.Head.Value)
		}
	}
	if m.spent += stepCost + size; m.spent > maxWork {
		panic(errTooMuchWork)
	}
}

var (
	plainFormat = regexp.MustCompile(`^([^%]|%[sdvq%])*$`)
	plainNumber = regexp.MustCompile(`^-?[0-9.]{1,20}$`)
)

// checkCost refuses what would be costly before the meter could see it.
func checkCost(module *ast.Module) (err error) {
	if err := checkNesting(module, 0, 0); err != nil {
		return err
	}
	call := func(terms []*ast.Term) {
		if len(terms) < 2 || terms[0].String() != "sprintf" {
			return
		}
		if format, ok := terms[1].Value.(ast.String); !ok || !plainFormat.MatchString(string(format)) {
			err = faultIn(terms[0].Location, "sprintf needs a literal format with only %s, %d, %v and %q")
		}
	}
	ast.NewGenericVisitor(func(node any) bool {
		switch node := node.(type) {
		case *ast.With:
			err = faultIn(node.Location, "`with` is not supported")
		case *ast.Expr:
			if terms, ok := node.Terms.([]*ast.Term); ok {
				call(terms)
			}
		case *ast.Term:
			switch value := node.Value.(type) {
			case ast.Call:
				call(value)
			case ast.Number:
				if !plainNumber.MatchString(string(value)) {
					err = faultIn(node.Location, "write a number with at most 20 digits and no exponent")
				}
			}
		}
		return false
	}).Walk(module)
	return err
}

func checkNesting(parent any, terms, comprehensions int) (err error) {
	ast.NewGenericVisitor(func(node any) bool {
		if err != nil {
			return true
		}
		switch node := node.(type) {
		case *ast.Every:
			if node == parent {
				return false
			}
			if comprehensions >= maxComprehensionDepth {
				err = faultIn(node.Location, tooNested)
			} else {
				err = checkNesting(node, terms, comprehensions+1)
			}
			return true
		case *ast.Term:
			depth := comprehensions
			if ast.IsComprehension(node.Value) {
				depth++
			}
			if terms >= maxTermDepth || depth > maxComprehensionDepth {
				err = faultIn(node.Location, tooNested)
			} else {
				err = checkNesting(node.Value, terms+1, depth)
			}
			return true
		}
		return false
	}).Walk(parent)
	return err
}

const tooNested = "this is nested too deeply; move a part into a rule of its own"
