package serve

import (
	"cmp"
	"errors"
	"log/slog"
	"net"
	"path/filepath"

	"github.com/spf13/pflag"

	"github.com/glovebox-dev/glovebox/services/api"
)

const defaultPreviewListen = "127.0.0.1:7600"

// PreviewListenFlag adds --preview-listen.
func PreviewListenFlag(flags *pflag.FlagSet) *string {
	return flags.String("preview-listen", "",
		"`ADDR` for previews; port 0 picks a free one (default "+defaultPreviewListen+", or with --listen a free port that restarts keep)")
}

// PreviewPort is the port that --preview-listen chooses, for an API with this data folder.
func PreviewPort(given, data string) SidePort {
	return SidePort{Flag: "--preview-listen", Given: given, Usual: defaultPreviewListen, File: filepath.Join(data, "preview.port")}
}

type previewSettings struct{ domain, url string }

func (s *previewSettings) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&s.domain, "preview-domain", "localhost", "each preview's host is one label before this `NAME`; use one that serves nothing else")
	flags.StringVar(&s.url, "preview-url", "", "the `URL` at which clients reach --preview-listen, such as a load balancer's; previews take its scheme and port")
}

func (s *previewSettings) check() error {
	_, err := api.NewPreviewSite(cmp.Or(s.url, "http://"+defaultPreviewListen), s.domain)
	return err
}

// site describes the previews that config.PreviewListener serves.
func (s *previewSettings) site(config api.Config) (api.PreviewSite, error) {
	bound, ok := config.PreviewListener.Addr().(*net.TCPAddr)
	if !ok {
		return api.PreviewSite{}, errors.New("--preview-listen must be a TCP address")
	}
	if !bound.IP.IsLoopback() && config.TLS == nil {
		slog.Warn("serving previews beyond loopback without TLS: their tokens cross the network in the clear", "address", bound)
	}
	return api.NewPreviewSite(cmp.Or(s.url, PublicURL(bound, config.TLS)), s.domain)
}
