package bus

import (
	"crypto/tls"

	"github.com/nats-io/nats.go"
)

// Removals is where the API sends the NATS servers its glovebox.join.v1.Removals.
const Removals = "glovebox.removals"

// Secure logs in with the certificate of config. With nil it changes nothing.
func Secure(config *tls.Config) nats.Option {
	return func(options *nats.Options) error {
		if config != nil {
			options.Secure, options.TLSConfig = true, config
		}
		return nil
	}
}
