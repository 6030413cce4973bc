package broker

import (
	"crypto/rand"
	"net/url"

	"github.com/nats-io/nats-server/v2/server"
)

// Private is the server of one machine, on loopback. Its port and passwords are new at each start.
type Private struct {
	server    *server.Server
	passwords map[string]string
}

// StartPrivate starts one that keeps its streams in dir.
func StartPrivate(dir, hostID string) (_ *Private, err error) {
	options := &server.Options{ServerName: "glovebox", Host: "127.0.0.1", Port: server.RANDOM_PORT, StoreDir: dir}
	p := &Private{passwords: map[string]string{}}
	for name, permissions := range Permissions(hostID) {
		p.passwords[name] = rand.Text()
		options.Users = append(options.Users, &server.User{Username: name, Password: p.passwords[name], Permissions: permissions})
	}
	p.server, err = start(options, nil)
	return p, err
}

// URL holds the login of one service.
func (p *Private) URL(service string) string {
	return (&url.URL{Scheme: "nats", User: url.UserPassword(service, p.passwords[service]), Host: p.server.Addr().String()}).String()
}

// Stop returns once the server has stopped. It never fails.
func (p *Private) Stop() error {
	stop(p.server)
	return nil
}
