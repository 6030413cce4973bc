package serve

import (
	"github.com/spf13/pflag"

	"github.com/glovebox-dev/glovebox/services/api"
)

// volumeSettings bound each tenant's volumes.
type volumeSettings struct{ count, mib uint32 }

func (s *volumeSettings) addFlags(flags *pflag.FlagSet) {
	flags.Uint32Var(&s.count, "max-volumes", 0, "most volumes of one tenant (default 100)")
	flags.Uint32Var(&s.mib, "max-volumes-mib", 0, "most that their sizes add up to (default 102400)")
}

func (s *volumeSettings) limits() api.VolumeLimits {
	return api.VolumeLimits{TenantVolumes: int64(s.count), TenantMiB: int64(s.mib)}
}
