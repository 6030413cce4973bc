// Package image finds the OCI images and build contexts that templates are made of.
//
// Images are pulled here, on the caller's machine, so a registry's login never reaches Glovebox.
package image

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"runtime"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	oci "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

// Options say which image to take, and how to reach it.
type Options struct {
	// Architecture chooses among an index's images for Linux, as `arm64` or `arm/v7`. Default: this machine's.
	Architecture string
	// Username and Password are for the registry. Default: the login that Docker or Podman has stored.
	Username, Password string
	// PlainHTTP allows a registry without TLS. One on loopback or a private address needs no such leave.
	PlainHTTP bool
}

func (o Options) platform() oci.Platform {
	architecture, variant, _ := strings.Cut(cmp.Or(o.Architecture, runtime.GOARCH), "/")
	return oci.Platform{OS: "linux", Architecture: architecture, Variant: variant}
}

// Pull finds an image in a registry. Its layers are read when they are uploaded, within ctx.
func Pull(ctx context.Context, reference string, options Options) (glovebox.Image, error) {
	var naming []name.Option
	if options.PlainHTTP {
		naming = append(naming, name.Insecure)
	}
	ref, err := name.ParseReference(reference, naming...)
	if err != nil {
		return glovebox.Image{}, fmt.Errorf("%q is not an image's reference, such as registry.example/team/app:1", reference)
	}
	login := remote.WithAuthFromKeychain(authn.DefaultKeychain)
	if options.Username != "" {
		login = remote.WithAuth(&authn.Basic{Username: options.Username, Password: options.Password})
	}
	found, err := remote.Image(ref, remote.WithContext(ctx), remote.WithPlatform(options.platform()), login)
	if refusal, ok := errors.AsType[*transport.Error](err); ok && (refusal.StatusCode == http.StatusUnauthorized || refusal.StatusCode == http.StatusForbidden) {
		return glovebox.Image{}, fmt.Errorf("pull %s: the registry refused (%d); check the name, and run `docker login %s` or give a login", ref, refusal.StatusCode, ref.Context().RegistryStr())
	} else if err != nil {
		return glovebox.Image{}, fmt.Errorf("pull %s: %w", ref, err)
	}
	return convert(found, options)
}

func convert(found oci.Image, options Options) (glovebox.Image, error) {
	file, err := found.ConfigFile()
	if err != nil {
		return glovebox.Image{}, fmt.Errorf("read the image's configuration: %w", err)
	}
	if want := options.platform(); cmp.Or(file.OS, want.OS) != want.OS || cmp.Or(file.Architecture, want.Architecture) != want.Architecture {
		return glovebox.Image{}, fmt.Errorf("the image is for %s/%s, and one for %s is needed", file.OS, file.Architecture, want)
	}
	layers, err := found.Layers()
	if err != nil {
		return glovebox.Image{}, fmt.Errorf("read the image's layers: %w", err)
	}
	config := file.Config
	image := glovebox.Image{Config: &gloveboxv1.Image{
		Env: config.Env, User: config.User, Workdir: config.WorkingDir, Architecture: file.Architecture,
		Entrypoint: config.Entrypoint, Cmd: config.Cmd, Shell: config.Shell,
	}}
	for _, layer := range layers {
		image.Layers = append(image.Layers, layer.Compressed)
	}
	return image, nil
}
