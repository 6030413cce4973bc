package glovebox

import (
	"context"
	"fmt"
	"io"

	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

// Archive opens a tar archive, plain or compressed, each time it is called.
type Archive func() (io.ReadCloser, error)

// Image is a root file system and its settings, on this machine or within its reach. Package image finds one.
type Image struct {
	// Layers are applied in order, with whiteouts as in an OCI image.
	Layers []Archive
	// Config holds ENV, USER, WORKDIR and the rest, and may be nil. Its own layers are ignored.
	Config *gloveboxv1.Image
}

// UploadLayer stores an archive for a template or a build's context, and returns its digest.
func (c *Client) UploadLayer(ctx context.Context, open Archive) (string, error) {
	stored, err := repeat(ctx, c, func(ctx context.Context, open Archive) (*gloveboxv1.Layer, error) {
		archive, err := open()
		if err != nil {
			return nil, err
		}
		defer archive.Close()
		return upload(ctx, c.Templates.UploadLayer, nil, archive, func(p piece) *gloveboxv1.UploadLayerRequest {
			return &gloveboxv1.UploadLayerRequest{Data: p.data, Done: p.done}
		})
	}, open)
	return stored.GetDigest(), err
}

// UploadImage stores an image's layers, and returns it as an import or a build takes it.
func (c *Client) UploadImage(ctx context.Context, image Image) (*gloveboxv1.Image, error) {
	config := image.Config
	uploaded := &gloveboxv1.Image{
		Env: config.GetEnv(), User: config.GetUser(), Workdir: config.GetWorkdir(), Architecture: config.GetArchitecture(),
		Entrypoint: config.GetEntrypoint(), Cmd: config.GetCmd(), Shell: config.GetShell(),
	}
	for i, layer := range image.Layers {
		digest, err := c.UploadLayer(ctx, layer)
		if err != nil {
			return nil, fmt.Errorf("layer %d of %d: %w", i+1, len(image.Layers), err)
		}
		uploaded.Layers = append(uploaded.Layers, digest)
	}
	return uploaded, nil
}

// ImportTemplate makes a template of an image, and points a name at it. start may be nil.
func (c *Client) ImportTemplate(ctx context.Context, name string, image Image, start *StartCommand) (*Template, error) {
	uploaded, err := c.UploadImage(ctx, image)
	if err != nil {
		return nil, err
	}
	return repeat(forCreate(ctx), c, c.Templates.ImportTemplate, &gloveboxv1.ImportTemplateRequest{Name: name, Image: uploaded, Start: start})
}

// BuildTemplate builds a template, and passes each step, its output and each note to
// watch, which may be nil. If the API goes away, the build begins again and finds its finished steps cached.
func (c *Client) BuildTemplate(ctx context.Context, request *gloveboxv1.BuildTemplateRequest, watch func(*BuildEvent)) (*Template, error) {
	return repeat(forCreate(ctx), c, func(ctx context.Context, request *gloveboxv1.BuildTemplateRequest) (*Template, error) {
		stream, err := c.Templates.BuildTemplate(ctx, request)
		if err != nil {
			return nil, err
		}
		defer stream.Close()
		for stream.Receive() {
			if built := stream.Msg().GetTemplate(); built != nil {
				return built, nil
			} else if watch != nil {
				watch(stream.Msg())
			}
		}
		if err := stream.Err(); err != nil {
			return nil, err
		}
		return nil, errCutShort()
	}, request)
}

// GetTemplate returns what a name or a digest stands for.
func (c *Client) GetTemplate(ctx context.Context, name string) (*Template, error) {
	return repeat(ctx, c, c.Templates.GetTemplate, &gloveboxv1.GetTemplateRequest{Name: name})
}

// ListTemplates returns the built-in templates and the tenant's own, by name.
func (c *Client) ListTemplates(ctx context.Context) ([]*Template, error) {
	list, err := repeat(ctx, c, c.Templates.ListTemplates, &gloveboxv1.ListTemplatesRequest{})
	return list.GetItems(), err
}

// DeleteTemplate removes a name. Live sandboxes go on.
func (c *Client) DeleteTemplate(ctx context.Context, name string) error {
	_, err := c.Templates.DeleteTemplate(ctx, &gloveboxv1.DeleteTemplateRequest{Name: name})
	return err
}
