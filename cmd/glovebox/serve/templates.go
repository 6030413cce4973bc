package serve

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/spf13/pflag"

	"github.com/glovebox-dev/glovebox/services/api"
)

// templateSettings say where the API keeps tenants' templates, and how much of them.
type templateSettings struct {
	place             string
	oneMiB, tenantMiB uint32
}

func (s *templateSettings) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&s.place, "templates", "", "`PLACE` for tenants' templates, as with --staging")
	flags.Uint32Var(&s.oneMiB, "max-template-mib", 0, "most that one template unpacks to (default 8192)")
	flags.Uint32Var(&s.tenantMiB, "max-templates-mib", 0, "most that one tenant stores of templates, compressed (default 20480)")
}

func (s *templateSettings) check(published string) error {
	if s.place != "" && published != "" && overlap(s.place, published) {
		return errors.New("--templates and --published must lie apart, or tenants' templates would be published")
	}
	return checkBucket("--templates", s.place)
}

func (s *templateSettings) fill(config *api.Config, data string, login api.S3Config, owner uint32) (err error) {
	config.TemplateLimits = api.TemplateLimits{Unpacked: int64(s.oneMiB) << 20, Tenant: int64(s.tenantMiB) << 20}
	if config.Templates, err = openBucket(s.place, filepath.Join(data, "templates"), login, owner); err != nil {
		return fmt.Errorf("--templates: %w", err)
	}
	return nil
}
