package template

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

// aptSettings is how this machine reaches Debian's archive. Any field may hold credentials.
type aptSettings struct {
	// mirror is empty on a machine that does not install from Debian.
	mirror   string
	security string
	// config holds apt.conf lines.
	config string
}

// carriedOption matches the apt options that a build takes over: proxies, TLS
// identities, retries, and the age checks that a snapshot mirror turns off.
// None of them can turn off the check of signatures.
var carriedOption = regexp.MustCompile(`(?i)^Acquire::(https?::(Proxy[^ ]*|CaInfo|SslCert|SslKey|Timeout)|Retries|ForceIPv[46]|Check-Valid-Until|Check-Date) ".+";$`)

func readAptSettings(ctx context.Context) (aptSettings, error) {
	ask := func(program string, args ...string) (string, error) {
		out, err := exec.CommandContext(ctx, program, args...).Output()
		if err != nil {
			return "", fmt.Errorf("read this machine's apt settings with `%s %s`: %w", program, args[0], err)
		}
		return string(out), nil
	}
	dump, err := ask("apt-config", "dump")
	if err != nil {
		return aptSettings{}, err
	}
	logins, err := ask("apt-config", "shell", "Dir::Etc::netrc", "Dir::Etc::netrc/f", "Dir::Etc::netrcparts", "Dir::Etc::netrcparts/d")
	if err != nil {
		return aptSettings{}, err
	}
	// Without release information, apt answers even before its first update.
	targets, err := ask("apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI) $(RELEASE) $(COMPONENT)", "Identifier: Packages")
	if err != nil {
		return aptSettings{}, err
	}
	// With it, apt says who publishes each source that it has fetched.
	origins, err := ask("apt-get", "indextargets", "--format", "$(REPO_URI) $(ORIGIN)", "Identifier: Packages")
	if err != nil {
		return aptSettings{}, err
	}
	settings := pickMirrors(targets, origins)
	settings.mirror, settings.security = firstListed(settings.mirror), firstListed(settings.security)
	settings.config = carriedConfig(dump, logins)
	return settings, nil
}

func carriedConfig(dump, logins string) string {
	var config strings.Builder
	for line := range strings.SplitSeq(dump, "\n") {
		if carriedOption.MatchString(line) {
			config.WriteString(line + "\n")
		}
	}
	// apt runs outside the image, so it reads the machine's logins where they are.
	for line := range strings.SplitSeq(logins, "\n") {
		if name, path, ok := strings.Cut(line, "="); ok {
			fmt.Fprintf(&config, "%s \"%s\";\n", name, strings.Trim(path, "'"))
		}
	}
	return config.String()
}

var debianSuite = regexp.MustCompile(`^(bullseye|bookworm|trixie|forky|duke|sid|oldstable|stable|testing|unstable)(-updates|-security)?$`)

// pickMirrors finds Debian's own archives among a machine's sources. Vendors
// name their suites after Debian's too, so a source counts only if its Release
// file says that it is Debian's or, before that is fetched, if it has the
// -updates or -security suite that vendors lack.
func pickMirrors(targets, origins string) aptSettings {
	origin := map[string]string{}
	for line := range strings.SplitSeq(origins, "\n") {
		if uri, publisher, ok := strings.Cut(line, " "); ok {
			origin[uri] = publisher
		}
	}
	var settings aptSettings
	for line := range strings.SplitSeq(targets, "\n") {
		fields := strings.Fields(line)
		if len(fields) != 3 || fields[2] != "main" || strings.HasPrefix(fields[0], "cdrom:") {
			continue
		}
		uri, suite := fields[0], debianSuite.FindStringSubmatch(fields[1])
		if suite == nil {
			continue
		}
		if publisher, fetched := origin[uri]; fetched && publisher != "Debian" || !fetched && suite[2] == "" {
			continue
		}
		slot := &settings.mirror
		if suite[2] == "-security" {
			slot = &settings.security
		}
		if *slot == "" {
			*slot = uri
		}
	}
	return settings
}

var listedMirror = regexp.MustCompile(`(?m)^https?://\S+`)

// firstListed follows a source that is a file of mirrors, as in Debian's cloud images, since no sandbox has that file.
func firstListed(uri string) string {
	path, isList := strings.CutPrefix(uri, "mirror+file:")
	if !isList {
		return uri
	}
	list, _ := os.ReadFile(filepath.Clean(path)) // apt says what is wrong with it.
	return cmp.Or(string(listedMirror.Find(list)), uri)
}

// sources returns a sources.list for suite, or nothing to leave the choice to mmdebstrap.
func (a aptSettings) sources(suite, keyring string) string {
	if a.mirror == "" {
		return ""
	}
	line := func(uri, suite string) string {
		return fmt.Sprintf("deb [signed-by=%s] %s %s main\n", keyring, uri, suite)
	}
	list := line(a.mirror, suite)
	if a.security != "" {
		list += line(a.security, suite+"-security")
	}
	return list
}
