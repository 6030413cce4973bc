package main

import (
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/glovebox-dev/glovebox/services/egress/authority"
	"github.com/glovebox-dev/glovebox/test/stack"
)

const (
	originHost = "origin.example"
	smallReply = 1 << 10
)

// outside is the TLS server that every contender reaches, and the peer proxy before it.
type outside struct {
	origin, proxy string
	// authority is the file that vouches for both.
	authority string
}

func withOutside(use func(outside) error) error {
	dir, err := os.MkdirTemp("", "glovebox-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	o, keyPair := outside{authority: filepath.Join(dir, "authority.crt")}, filepath.Join(dir, "origin.pem")
	certificate, err := issue(dir, o.authority, keyPair)
	if err != nil {
		return err
	}
	origin := httptest.NewUnstartedServer(originHandler())
	origin.TLS = &tls.Config{Certificates: []tls.Certificate{*certificate}}
	origin.StartTLS()
	defer origin.Close()
	o.origin = origin.Listener.Addr().String()

	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return err
	}
	defer listener.Close()
	o.proxy = listener.Addr().String()
	socket, err := listener.File()
	if err != nil {
		return err
	}
	defer socket.Close()
	cmd := o.command(role{Dial: o.origin, Listen: keyPair})
	cmd.ExtraFiles = []*os.File{socket}
	proxy, err := stack.Spawn(cmd, filepath.Join(dir, "proxy.log"))
	if err != nil {
		return err
	}
	defer func() { _ = proxy.Stop() }() // The signal ends it, which is not an error.
	return use(o)
}

func (o outside) command(r role) *exec.Cmd {
	cmd := exec.Command("/proc/self/exe")
	cmd.Env = []string{roleEnv + "=" + r.env(), "SSL_CERT_FILE=" + o.authority}
	return cmd
}

func issue(dir, authorityFile, keyPairFile string) (*tls.Certificate, error) {
	issuer, err := authority.Open(filepath.Join(dir, "authority.pem"))
	if err != nil {
		return nil, err
	}
	certificate, err := issuer.Certificate("", originHost)
	if err != nil {
		return nil, err
	}
	key, err := x509.MarshalPKCS8PrivateKey(certificate.PrivateKey)
	pair := slices.Concat(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Certificate[0]}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))
	return certificate, errors.Join(err, os.WriteFile(authorityFile, issuer.PEM(), 0o644), os.WriteFile(keyPairFile, pair, 0o600))
}

func originHandler() http.Handler {
	block := make([]byte, 256<<10)
	_, _ = rand.Read(block)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		size := int64(smallReply)
		if r.URL.RawQuery != "" {
			size, _ = strconv.ParseInt(r.URL.Query().Get("bytes"), 10, 64)
		}
		w.Header().Set("Content-Type", "application/octet-stream")
		w.Header().Set("Content-Length", strconv.FormatInt(size, 10))
		for size > 0 {
			n, err := w.Write(block[:min(size, int64(len(block)))])
			if size -= int64(n); err != nil {
				return
			}
		}
	})
}
