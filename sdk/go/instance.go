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

// The variables, and the lines of admin.env, that name an instance's two ports.
const (
	urlEnv      = "GLOVEBOX_URL"
	toolsURLEnv = "GLOVEBOX_TOOLS_URL"
)

// ErrNoInstance means that no URL was given and no local instance was found.
var ErrNoInstance = errors.New("no Glovebox instance found")

// instance is where to call and with which key.
type instance struct {
	url, key string
	// variable is the one that sets url.
	variable string
	// local is set when the key came from admin.env.
	local bool
}

func plainURL(text string) string { return strings.TrimRight(strings.TrimSpace(text), "/") }

func findInstance(variable, address, key string) (instance, error) {
	found := instance{
		url: plainURL(cmp.Or(address, os.Getenv(variable))), variable: variable,
		key: strings.TrimSpace(cmp.Or(key, os.Getenv("GLOVEBOX_KEY"))),
	}
	if found.url != "" && found.key != "" {
		return found, found.check()
	}
	path := filepath.Join(cmp.Or(os.Getenv("GLOVEBOX_DATA"), defaultDataFolder), "admin.env")
	if api := plainURL(os.Getenv(urlEnv)); found.url == "" && api != "" {
		if local, _ := readAdminEnv(path, urlEnv); local.url != api {
			return instance{}, fmt.Errorf("%w: GLOVEBOX_URL is not the local instance's, so set %s too", ErrNoInstance, variable)
		}
	}
	local, err := readAdminEnv(path, variable)
	switch {
	case found.url != "" && (err != nil || found.url != local.url):
		if err := found.check(); err != nil {
			return instance{}, err
		}
		return instance{}, fmt.Errorf("no key for %s: set GLOVEBOX_KEY; a local instance's admin key goes only to that instance", found.url)
	case err != nil:
		return instance{}, err
	case found.key != "":
		local = instance{url: local.url, key: found.key, variable: variable}
	}
	return local, local.check()
}

func readAdminEnv(path, variable string) (instance, error) {
	text, err := os.ReadFile(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return instance{}, fmt.Errorf("%w (%s does not exist): start one with `make up` or `sudo glovebox up`, "+
			"set GLOVEBOX_DATA to a running one's data folder, or set %s and GLOVEBOX_KEY", ErrNoInstance, path, variable)
	case err != nil:
		return instance{}, fmt.Errorf("%w; act as the user who started Glovebox, or set %s and GLOVEBOX_KEY", err, variable)
	}
	local := instance{local: true, variable: variable}
	for line := range strings.Lines(string(text)) {
		switch name, value, _ := strings.Cut(strings.TrimSpace(line), "="); name {
		case variable:
			local.url = strings.TrimRight(value, "/")
		case "GLOVEBOX_KEY":
			local.key = value
		}
	}
	if local.url == "" || local.key == "" {
		return instance{}, fmt.Errorf("%s lacks %s or GLOVEBOX_KEY; restart `glovebox up` to write it again", path, variable)
	}
	return local, nil
}

func (i instance) check() error {
	parsed, err := url.Parse(i.url)
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Host == "" || parsed.User != nil || strings.ContainsAny(i.url, "?#") {
		return fmt.Errorf("the URL (%s) must look like https://glovebox.example or http://127.0.0.1:PORT", i.variable)
	}
	if strings.ContainsFunc(i.key, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return errors.New("the key (GLOVEBOX_KEY) holds a space or a character that no key has; copy it again")
	}
	return nil
}
