package cluster

import (
	"crypto/ecdsa"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/glovebox-dev/glovebox/cmd/glovebox/serve"
	"github.com/glovebox-dev/glovebox/internal/identity"
	"github.com/glovebox-dev/glovebox/internal/keyfile"
	"github.com/glovebox-dev/glovebox/services/api"
	"github.com/glovebox-dev/glovebox/services/egress/authority"
	"github.com/glovebox-dev/glovebox/services/ledger"
)

// authorityFile has the root and its key, which no service holds.
const authorityFile = "authority.pem"

func create(dir string, now time.Time) error {
	if entries, err := os.ReadDir(dir); len(entries) > 0 {
		return fmt.Errorf("%s is not empty; name a new folder, or run `glovebox cluster renew` if it is a cell's", dir)
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	token := rand.Text() + rand.Text()
	for path, text := range map[string]string{
		"api/" + serve.OperatorKeyFile: api.NewKey(),
		"api/" + serve.SecretKeyFile:   api.NewSecretKey(),
		"api/" + serve.TokenHashFile:   fmt.Sprintf("%x", sha256.Sum256([]byte(token))),
		"tools/" + serve.TokenFile:     token,
		"tools/" + serve.SecretKeyFile: api.NewSecretKey(),
	} {
		if _, err := keyfile.Open(filepath.Join(dir, path), func() ([]byte, error) { return []byte(text + "\n"), nil }); err != nil {
			return err
		}
	}
	if _, err := ledger.OpenKey(filepath.Join(dir, "ledger", serve.SigningKeyFile)); err != nil {
		return err
	}
	if _, err := authority.Open(filepath.Join(dir, "api", serve.EgressAuthorityFile)); err != nil {
		return err
	}
	key, err := identity.NewKey()
	if err != nil {
		return err
	}
	return certify(dir, key, now)
}

// renew works on an authority that has expired too, since only its key is kept.
func renew(dir string, now time.Time) error {
	root, err := identity.Read(filepath.Join(dir, authorityFile))
	if err != nil {
		return fmt.Errorf("name the folder that `glovebox cluster init` made: %w", err)
	} else if len(root.Chain) != 1 {
		return fmt.Errorf("%s in %s is not a cell's root", authorityFile, dir)
	}
	return certify(dir, root.Key, now)
}

// certify writes every certificate anew, and touches no other file. Old and new ones trust each other, so it may stop halfway.
func certify(dir string, rootKey *ecdsa.PrivateKey, now time.Time) error {
	root, err := identity.NewRoot(rootKey, now)
	if err != nil {
		return err
	}
	bundles := map[string]identity.Bundle{authorityFile: root}
	if bundles["api/"+identity.HostAuthorityFile], err = root.NewHostAuthority(now); err != nil {
		return err
	}
	for _, name := range identity.Services {
		if bundles[name.Short()+"/"+identity.File], err = root.NewService(name, now); err != nil {
			return err
		}
	}
	for path, bundle := range bundles {
		path = filepath.Join(dir, path)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		if err := bundle.Write(path); err != nil {
			return err
		}
	}
	return nil
}
