package pool

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/glovebox-dev/glovebox/internal/rootfs"
	"github.com/glovebox-dev/glovebox/services/hostagent/template"
)

const userHome = "/home/user"

// bundleVariables reach the programs that bring their own list of authorities.
var bundleVariables = []string{
	"SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "PIP_CERT", "AWS_CA_BUNDLE", "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH", "HTTPLIB2_CA_CERTS", "DENO_CERT",
}

// WorkDir is where a template's commands start unless they say otherwise.
func WorkDir(t template.Template) string { return cmp.Or(t.WorkDir, "/workspace") }

// Environment is what every command of a template's machine has, before a tenant's own variables.
func Environment(t template.Template, asRoot bool, cpus int, memoryMiB uint32) map[string]string {
	env := map[string]string{"PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "HOME": userHome}
	env["NODE_EXTRA_CA_CERTS"] = rootfs.AuthorityPath
	for _, name := range bundleVariables {
		env[name] = rootfs.BundlePath
	}
	// Python and Node would size their pools and heaps by the host, and outgrow the sandbox's memory.
	env["PYTHON_CPU_COUNT"] = strconv.Itoa(max(cpus, 1))
	env["NODE_OPTIONS"] = "--max-old-space-size=" + strconv.Itoa(int(memoryMiB)*3/4)
	// What Python holds back is neither streamed nor kept when the command is killed.
	env["PYTHONUNBUFFERED"] = "1"
	for _, variable := range t.Env {
		name, value, _ := strings.Cut(variable, "=")
		env[name] = value
	}
	env["USER"], env["LOGNAME"] = "user", "user"
	if asRoot {
		env["HOME"], env["USER"], env["LOGNAME"] = "/root", "root", "root"
		// Root must not pick up programs that `user` has planted.
		env["PATH"] = strings.Join(slices.DeleteFunc(strings.Split(env["PATH"], ":"), func(folder string) bool {
			return strings.HasPrefix(folder, userHome+"/")
		}), ":")
	}
	return env
}
