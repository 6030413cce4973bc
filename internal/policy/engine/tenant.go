package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/topdown"
)

// MaxRegoBytes is the size of the largest module that a tenant may store.
const MaxRegoBytes = 16 << 10

const tenantFile = "tenant.rego"

var (
	tenantPackage = ast.MustParseRef("data.glovebox.tenant")
	tenantQuery   = queryFor("data.glovebox.tenant.deny")
)

// tenantBuiltins are all that a tenant's module may call. Each is a pure
// function whose result and time are bounded by its operands.
var tenantBuiltins = strings.Fields(`
	eq assign equal neq lt lte gt gte plus minus and or internal.member_2 internal.member_3
	count max min sort object.get object.keys array.slice
	concat contains startswith endswith indexof substring split lower upper sprintf
	trim trim_left trim_right trim_prefix trim_suffix trim_space
	strings.any_prefix_match strings.any_suffix_match regex.match
	is_string is_number is_boolean is_array is_set is_object is_null`)

var tenantCapabilities = sync.OnceValue(func() *ast.Capabilities {
	capabilities := ast.CapabilitiesForThisVersion()
	capabilities.AllowNet = []string{}
	capabilities.Builtins = slices.DeleteFunc(slices.Clone(capabilities.Builtins), func(b *ast.Builtin) bool {
		return !slices.Contains(tenantBuiltins, b.Name)
	})
	return capabilities
})

// tenantModule is compiled apart from egress.rego, so it cannot see or redefine that module's rules.
type tenantModule struct {
	compiler  *ast.Compiler
	readsPath bool
}

// CheckRego reports what is wrong with a tenant's module. Blank text is no module.
func CheckRego(text string) error {
	start := time.Now()
	_, err := compileTenant(text)
	if err == nil && time.Since(start) > timeLimit {
		// The compiler cannot be interrupted, but hosts can be spared what slips past [checkCost].
		return fmt.Errorf("the module took more than %v to compile; make it simpler", timeLimit)
	}
	return err
}

func compileTenant(text string) (*tenantModule, error) {
	if len(text) > MaxRegoBytes {
		return nil, fmt.Errorf("the module is larger than the limit of %d KiB", MaxRegoBytes>>10)
	}
	if text = strings.TrimPrefix(text, "\ufeff"); strings.TrimSpace(text) == "" {
		return nil, nil
	}
	module, err := ast.ParseModuleWithOpts(tenantFile, text, ast.ParserOptions{Capabilities: tenantCapabilities(), RegoVersion: ast.RegoV1})
	if err != nil {
		return nil, err
	}
	if err := errors.Join(checkShape(module), checkCost(module)); err != nil {
		return nil, err
	}
	// A few lines can make the type checker's time exponential. Without it, a type error refuses when it runs.
	compiler := ast.NewCompiler().WithCapabilities(tenantCapabilities()).WithSkipStages(ast.StageCheckTypes)
	if compiler.Compile(map[string]*ast.Module{tenantFile: module}); compiler.Failed() {
		return nil, compiler.Errors
	}
	readsPath, err := checkInput(compiler.Modules[tenantFile])
	if err != nil {
		return nil, err
	}
	return &tenantModule{compiler: compiler, readsPath: readsPath}, nil
}

func checkShape(module *ast.Module) error {
	if !module.Package.Path.Equal(tenantPackage) {
		return errors.New("the module must start with `package glovebox.tenant`")
	}
	denies := false
	for _, rule := range module.Rules {
		if name := rule.Head.Ref(); name[0].Equal(ast.VarTerm("deny")) {
			if len(name) > 1 || rule.Head.RuleKind() != ast.MultiValue {
				return faultIn(rule.Location, "write `deny contains \"a reason\" if …`")
			}
			denies = true
		}
	}
	if !denies {
		return errors.New("the module has no rule `deny contains \"a reason\" if …`, and nothing else in it has an effect")
	}
	return nil
}

var inputFields = []string{"tenant", "trust", "labels", "host", "port", "protocol", "method", "path", "upgrade", "scopes", "risk"}

// checkInput refuses a field that the input never has, since a rule on it would never deny.
func checkInput(compiled *ast.Module) (readsPath bool, err error) {
	ast.WalkTerms(compiled, func(term *ast.Term) bool {
		ref, ok := term.Value.(ast.Ref)
		if !ok || !ref.HasPrefix(ast.InputRootRef) {
			return false
		}
		field, named := ast.String(""), false
		if len(ref) > 1 {
			field, named = ref[1].Value.(ast.String)
		}
		readsPath = readsPath || !named || field == "path"
		if named && !slices.Contains(inputFields, string(field)) {
			err = faultIn(term.Location, fmt.Sprintf("the input has no %.40q; it has %s", string(field), strings.Join(inputFields, ", ")))
		}
		return false
	})
	return readsPath, err
}

func faultIn(at *ast.Location, message string) error {
	if at == nil {
		return errors.New(message)
	}
	return fmt.Errorf("%s:%d: %s", tenantFile, at.Row, message)
}

// tenantRefusal returns the module's reason to refuse any method with any reading of the path, or "".
func (e *Engine) tenantRefusal(ctx context.Context, q question, scopes []Scope, risk string) (string, error) {
	methods, paths := q.methods, q.readings
	switch {
	case q.opaque():
		methods, paths = []string{""}, []string{""}
	case !e.tenantModule.readsPath:
		paths = []string{""}
	case len(paths) == 0:
		return "the tenant's Rego judges paths", nil
	}
	var names []string
	for _, scope := range scopes {
		names = append(names, scope.Name)
	}
	input := object{
		"tenant": ast.StringTerm(e.tenant), "trust": ast.StringTerm(e.trust), "labels": array(e.labels),
		"host": ast.StringTerm(q.host), "port": number(int(q.port)), "protocol": ast.StringTerm(q.protocol),
		"upgrade": ast.BooleanTerm(q.upgrade), "scopes": array(names), "risk": ast.StringTerm(risk),
	}
	work := new(meter)
	for _, method := range methods {
		for _, path := range paths {
			input["method"], input["path"] = ast.StringTerm(method), ast.StringTerm(path)
			// OPA's rule index would skip a rule that misuses a field, where evaluating it refuses.
			query := topdown.NewQuery(tenantQuery).WithCompiler(e.tenantModule.compiler).WithIndexing(false)
			reasons, err := work.evaluate(ctx, query, input)
			if err != nil {
				return "", fmt.Errorf("the tenant's Rego failed: %s", oneLine(err.Error()))
			}
			if denials := reasons.Value.(ast.Set); denials.Len() > 0 {
				if reason, ok := denials.Slice()[0].Value.(ast.String); ok && oneLine(string(reason)) != "" {
					return oneLine(string(reason)), nil
				}
				return "the tenant's Rego refuses this", nil
			}
		}
	}
	return "", nil
}

// oneLine makes a module's text fit for a header and a terminal.
func oneLine(text string) string {
	text = strings.ToValidUTF8(text[:min(len(text), 500)], "")
	return strings.Join(strings.FieldsFunc(text, func(c rune) bool { return c == ' ' || !unicode.IsPrint(c) }), " ")
}
