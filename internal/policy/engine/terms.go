package engine

import "github.com/open-policy-agent/opa/v1/ast"

// object builds a Rego object.
type object map[string]*ast.Term

var yes = ast.BooleanTerm(true)

// flag sets a key to true, or leaves it undefined.
func (o object) flag(key string, on bool) {
	if on {
		o[key] = yes
	}
}

func (o object) term() *ast.Term {
	items := make([][2]*ast.Term, 0, len(o))
	for key, value := range o {
		items = append(items, ast.Item(ast.StringTerm(key), value))
	}
	return ast.ObjectTerm(items...)
}

func number(n int) *ast.Term { return ast.InternedTerm(n) }

func set(items ...string) *ast.Term { return ast.SetTerm(stringTerms(items)...) }

func numberSet(numbers []int) *ast.Term {
	terms := make([]*ast.Term, len(numbers))
	for i, n := range numbers {
		terms[i] = number(n)
	}
	return ast.SetTerm(terms...)
}

func array(items []string) *ast.Term { return ast.ArrayTerm(stringTerms(items)...) }

func stringTerms(items []string) []*ast.Term {
	terms := make([]*ast.Term, len(items))
	for i, item := range items {
		terms[i] = ast.StringTerm(item)
	}
	return terms
}

// integer returns the value of a term that is a whole number, and otherwise -1.
func integer(term *ast.Term) int {
	if term != nil {
		if n, isNumber := term.Value.(ast.Number); isNumber {
			if i, ok := n.Int(); ok {
				return i
			}
		}
	}
	return -1
}
