package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/glovebox-dev/glovebox/internal/pack"
	"github.com/glovebox-dev/glovebox/internal/pack/openapi"
)

// packImport is one `pack import`.
type packImport struct {
	cmd                        *cobra.Command
	api                        *openapi.API
	options                    openapi.Options
	operations, risks, secrets []string
	output                     string
	all, force                 bool
}

type skippedOperation struct {
	Operation string `json:"operation"`
	Reason    string `json:"reason"`
}

func packImportCommand() *cobra.Command {
	cmd := leaf("import", "Turn operations of an OpenAPI description into packs", []operand{{name: "FILE", complete: localFiles}}, nil)
	cmd.Long = `Turn operations of an OpenAPI 3.0 or 3.1 description into packs, each in a folder of its own.
Without --operation or --all, list the operations. FILE is YAML or JSON, or - for standard input.

An operation is named by its operationId, or as in "POST /tickets". Its risk is read for GET,
HEAD and OPTIONS, and otherwise write. Nothing is fetched, and no instance is asked.`
	cmd.Example = `  glovebox pack import tickets.yaml
  glovebox pack import tickets.yaml --operation listTickets --operation refund --risk refund=billing`
	m, flags := &packImport{cmd: cmd}, cmd.Flags()
	flags.StringArrayVar(&m.operations, "operation", nil, "an `OPERATION` to import; repeat for more")
	flags.BoolVar(&m.all, "all", false, "import each operation that a pack can express")
	flags.StringArrayVar(&m.risks, "risk", nil, "`OPERATION=RISK`, where RISK is "+either(pack.Risks())+"; repeat for more")
	flags.StringVar(&m.options.Family, "family", "", "the `NAME` that each pack's begins with (default: from the title)")
	flags.StringVar(&m.options.Server, "server", "", "the `URL` that paths are added to (default: the description's)")
	flags.StringArrayVar(&m.secrets, "secret", nil, "the `NAME` of the connector credential, or SCHEME=NAME for one security scheme (default: the family's name)")
	flags.StringVarP(&m.output, "output", "o", "", "the `DIR` to put the folders in (default: ./FAMILY)")
	flags.BoolVar(&m.force, "force", false, "replace the manifests of an earlier import")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if err := cmp.Or(refuseEmpty(cmd, "family", "server", "output"), m.checkFlags()); err != nil {
			return err
		}
		if err := m.read(args[0]); err != nil {
			return err
		}
		if !m.all && len(m.operations)+len(m.risks) == 0 {
			return m.list()
		}
		return m.run()
	}
	return cmd
}

func (m *packImport) checkFlags() error {
	if m.all && len(m.operations) > 0 {
		return usagef("give --all or --operation, not both")
	}
	if family := m.options.Family; family != "" && (pack.CheckName(family) != nil || strings.Contains(family, ".") || len(family) > 32) {
		return usagef("--family is one lower-case word of up to 32 characters, such as tickets")
	}
	if err := openapi.CheckServer(m.options.Server); m.options.Server != "" && err != nil {
		return usagef("--server %v", err)
	}
	return nil
}

func (m *packImport) read(path string) error {
	from := m.cmd.InOrStdin()
	if strings.HasPrefix(path, "https://") || strings.HasPrefix(path, "http://") {
		return usagef("FILE is a URL, and nothing is fetched; save the description to a file first")
	} else if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		from = file
	}
	content, err := io.ReadAll(io.LimitReader(from, openapi.MaxBytes+1))
	if err != nil {
		return err
	}
	if m.api, err = openapi.Read(content); err != nil {
		return fmt.Errorf("%s cannot be imported: %w", path, err)
	}
	m.options.Family = cmp.Or(m.options.Family, m.api.Family())
	m.output, m.options.Secrets = cmp.Or(m.output, m.options.Family), map[string]string{}
	for _, entry := range m.secrets {
		scheme, name := cutLast(entry)
		if scheme != "" && !slices.Contains(m.api.Schemes(), scheme) {
			return usagef("--secret names a security scheme that is not among the description's: %s", strings.Join(m.api.Schemes(), ", "))
		} else if !pack.IsSecretName(name) {
			return usagef("--secret takes a credential's name, such as tickets, and never its value")
		}
		m.options.Secrets[scheme] = name
	}
	return nil
}

// cutLast splits KEY=VALUE, or a lone VALUE.
func cutLast(entry string) (key, value string) {
	at := strings.LastIndexByte(entry, '=')
	return entry[:max(at, 0)], entry[at+1:]
}

func (m *packImport) list() error {
	if wantsJSON(m.cmd) {
		return printJSON(m.cmd, map[string]any{"items": m.api.Operations})
	}
	table := newTable(m.cmd)
	fmt.Fprintln(table, "OPERATION\tRISK\tREQUEST\tSUMMARY")
	for _, op := range m.api.Operations {
		fmt.Fprintf(table, "%s\t%s\t%s %s\t%s\n", escape(op.ID), op.Risk, op.Method, escape(op.Path), cmp.Or(escape(clip(op.Summary, 60)), "-"))
	}
	defer warn(m.cmd, "nothing was imported; choose with --operation, or take --all")
	return table.Flush()
}

// chosen returns the operations to import, and the risks that were given for them. If only --risk names any, it chooses them.
func (m *packImport) chosen() (ops []*openapi.Operation, risks map[*openapi.Operation]string, _ error) {
	if risks = map[*openapi.Operation]string{}; m.all {
		ops = m.api.Operations
	}
	for _, name := range m.operations {
		op, err := m.api.Find(name)
		if err != nil {
			return nil, nil, err
		} else if !slices.Contains(ops, op) {
			ops = append(ops, op)
		}
	}
	byRisk := ops == nil
	for _, entry := range m.risks {
		name, risk := cutLast(entry)
		if risk = strings.ToLower(risk); name == "" || !slices.Contains(pack.Risks(), risk) {
			return nil, nil, usagef("--risk takes OPERATION=RISK, where RISK is %s; found %q", either(pack.Risks()), entry)
		}
		switch op, err := m.api.Find(name); {
		case err != nil:
			return nil, nil, fmt.Errorf("--risk: %w", err)
		case risks[op] != "":
			return nil, nil, usagef("--risk names %s twice", op.ID)
		case byRisk:
			ops, risks[op] = append(ops, op), risk
		case !slices.Contains(ops, op):
			return nil, nil, usagef("--risk names %s, which no --operation chose", op.ID)
		default:
			risks[op] = risk
		}
	}
	return ops, risks, nil
}

// run writes nothing unless each operation that was named can be written.
func (m *packImport) run() error {
	ops, risks, err := m.chosen()
	if err != nil {
		return err
	}
	var packs []*pack.Pack
	var reasons []string
	written, skipped := []writtenPack{}, []skippedOperation{}
	for _, op := range ops {
		m.options.Risk = risks[op]
		p, err := m.api.Import(op, m.options)
		if err != nil {
			skipped, reasons = append(skipped, skippedOperation{op.ID, err.Error()}), append(reasons, op.ID+": "+err.Error())
			continue
		}
		dir := filepath.Join(m.output, p.Name)
		if err := checkFree(dir, p.Pack); err != nil && !m.force {
			return fmt.Errorf("%w; --force replaces it", err)
		}
		packs = append(packs, p.Pack)
		written = append(written, writtenPack{Name: p.Name, Path: dir, Risk: p.Risk, Operation: op.ID, Secrets: append([]string{}, p.Secrets()...), Notes: p.Notes})
	}
	if len(packs) == 0 || len(skipped) > 0 && !m.all {
		return errors.New("nothing was imported\n" + strings.Join(reasons, "\n"))
	}
	for i, p := range packs {
		if err := writePack(m.cmd, written[i].Path, p); err != nil {
			return err
		}
	}
	if wantsJSON(m.cmd) {
		return printJSON(m.cmd, map[string]any{"items": written, "skipped": skipped})
	}
	if len(skipped) > 0 {
		warnWith(m.cmd, "skipped "+count(len(skipped), "operation"), reasons...)
	}
	if len(m.api.Schemes())+len(m.secrets) == 0 {
		warn(m.cmd, "the description has no security scheme, so no credential is sent; --secret NAME sends one as a bearer token")
	}
	table := newTable(m.cmd)
	fmt.Fprintln(table, "NAME\tRISK\tOPERATION\tFOLDER")
	for _, w := range written {
		if fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", w.Name, w.Risk, escape(w.Operation), escape(w.Path)); w.Notes != nil {
			warnWith(m.cmd, w.Name, w.Notes...)
		}
	}
	defer warnWith(m.cmd, "read the manifests, since a model will, and then:", nextSteps(m.output, packs...)...)
	return table.Flush()
}
