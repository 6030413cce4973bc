package glovebox

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
)

const defaultDataFolder = "/var/lib/glovebox"

// ErrNoInstance means that no URL was given and no local instance was found.
var ErrNoInstance = errors.New("no Glovebox instance found")

// instance is where to call and with which key.
type instance struct {
	url, key string
	// local is set when the key came from admin.env.
	local bool
}

func findInstance(address, key string) (instance, error) {
	found := instance{
		url: strings.TrimRight(strings.TrimSpace(cmp.Or(address, os.Getenv("GLOVEBOX_URL"))), "/"),
		key: strings.TrimSpace(cmp.Or(key, os.Getenv("GLOVEBOX_KEY"))),
	}
	if found.url != "" && found.key != "" {
		return found, found.check()
	}
	local, err := readAdminEnv(filepath.Join(cmp.Or(os.Getenv("GLOVEBOX_DATA"), defaultDataFolder), "admin.env"))
	switch {
	case found.url != "" && (err != nil || found.url != local.url):
		if err := found.check(); err != nil {
			return instance{}, err
		}
		return instance{}, fmt.Errorf("no key for %s: set GLOVEBOX_KEY; a local instance's admin key goes only to that instance", found.url)
	case err != nil:
		return instance{}, err
	case found.key != "":
		local = instance{url: local.url, key: found.key}
	}
	return local, local.check()
}

func readAdminEnv(path string) (instance, error) {
	text, err := os.ReadFile(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return instance{}, fmt.Errorf("%w (%s does not exist): start one with `make up` or `sudo glovebox up`, "+
			"set GLOVEBOX_DATA to a running one's data folder, or set GLOVEBOX_URL and GLOVEBOX_KEY", ErrNoInstance, path)
	case err != nil:
		return instance{}, fmt.Errorf("%w; act as the user who started Glovebox, or set GLOVEBOX_URL and GLOVEBOX_KEY", err)
	}
	local := instance{local: true}
	for line := range strings.Lines(string(text)) {
		switch name, value, _ := strings.Cut(strings.TrimSpace(line), "="); name {
		case "GLOVEBOX_URL":
			local.url = strings.TrimRight(value, "/")
		case "GLOVEBOX_KEY":
			local.key = value
		}
	}
	if local.url == "" || local.key == "" {
		return instance{}, fmt.Errorf("%s lacks GLOVEBOX_URL or GLOVEBOX_KEY; restart `glovebox up` to write it again", path)
	}
	return local, nil
}

func (i instance) check() error {
	parsed, err := url.Parse(i.url)
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Host == "" || parsed.User != nil || strings.ContainsAny(i.url, "?#") {
		return errors.New("the URL (GLOVEBOX_URL) must look like https://glovebox.example or http://127.0.0.1:PORT")
	}
	if strings.ContainsFunc(i.key, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return errors.New("the key (GLOVEBOX_KEY) holds a space or a character that no key has; copy it again")
	}
	return nil
}
