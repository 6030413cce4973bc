package e2b

import (
	"net/http"
	"slices"
	"strconv"
	"strings"

	"connectrpc.com/connect"
)

// proxy carries a visit to a server of the sandbox's own, which sees no token.
func (a *Adapter) proxy(w http.ResponseWriter, r *http.Request, port uint16) error {
	ctx := r.Context()
	v := visitOf(ctx)
	options, err := a.optionsOf(ctx, v.Sandbox.Id)
	if err != nil {
		return err
	}
	r = r.Clone(ctx)
	for _, name := range []string{sandboxHeader, portHeader, trafficHeader} {
		r.Header.Del(name)
	}
	if slices.ContainsFunc(r.Header.Values(accessHeader), isToken) { // Any other is meant for the server.
		r.Header.Del(accessHeader)
	}
	err = a.config.Proxy(w, r, v.KeyID, v.Sandbox.Id, port, maskedHost(options.MaskRequestHost, port))
	if connect.CodeOf(err) == connect.CodeUnavailable {
		err = withStatus(http.StatusBadGateway, connect.CodeUnavailable, "The sandbox is running but port is not open: %s", shown.Public(ctx, err).Message())
	}
	return a.unlessGone(ctx, err)
}

func maskedHost(mask string, port uint16) string {
	return strings.ReplaceAll(mask, "${PORT}", strconv.Itoa(int(port)))
}
