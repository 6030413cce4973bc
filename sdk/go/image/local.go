package image

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	oci "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
)

const maxJSONBytes = 4 << 20

// Open finds the image in an OCI layout's folder, or in a tar archive: of such a
// layout, from `docker save`, or of a plain root file system. An archive may be in gzip.
func Open(file string, options Options) (image glovebox.Image, err error) {
	info, err := os.Stat(file)
	if err != nil {
		return image, err
	}
	var found oci.Image
	inArchive := layout(func(name string) (io.ReadCloser, error) { return openMember(file, name) })
	switch {
	case info.IsDir():
		inFolder := layout(func(name string) (io.ReadCloser, error) { return os.Open(filepath.Join(file, name)) })
		if !inFolder.has("oci-layout") {
			return image, fmt.Errorf("%s is not an OCI layout; pack a root file system with tar first", file)
		}
		found, err = inFolder.image(options)
	case inArchive.has("oci-layout"):
		found, err = inArchive.image(options)
	case inArchive.isDockerSave():
		found, err = tarball.Image(func() (io.ReadCloser, error) { return openPlain(file) }, nil)
	default:
		return glovebox.Image{Layers: []glovebox.Archive{func() (io.ReadCloser, error) { return os.Open(file) }}}, nil
	}
	if err != nil {
		return image, fmt.Errorf("read %s: %w", file, err)
	}
	return convert(found, options)
}

type readCloser struct {
	io.Reader
	io.Closer
}

// openPlain undoes gzip. A file that is plain stays able to seek, so that tar can skip through it.
func openPlain(name string) (io.ReadCloser, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	if plain, err := gzip.NewReader(bufio.NewReader(file)); err == nil {
		return readCloser{plain, file}, nil
	}
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func openMember(file, name string) (io.ReadCloser, error) {
	plain, err := openPlain(file)
	if err != nil {
		return nil, err
	}
	for archive := tar.NewReader(plain); ; {
		entry, err := archive.Next()
		if err != nil {
			_ = plain.Close()
			return nil, fmt.Errorf("%s: %w", name, fs.ErrNotExist)
		} else if path.Clean(entry.Name) == name {
			return readCloser{archive, plain}, nil
		}
	}
}

// layout opens the files of an OCI layout, wherever that is.
type layout func(name string) (io.ReadCloser, error)

func (l layout) has(name string) bool {
	_, err := readAll(l(name))
	return err == nil
}

func (l layout) isDockerSave() bool {
	var images []struct{ Config string }
	text, err := readAll(l("manifest.json"))
	return err == nil && json.Unmarshal(text, &images) == nil && len(images) > 0 && images[0].Config != ""
}

func readAll(file io.ReadCloser, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, maxJSONBytes))
}

// blob fails at its end if its content is not what its digest says.
func (l layout) blob(digest oci.Hash) (io.ReadCloser, error) {
	file, err := l(path.Join("blobs", digest.Algorithm, digest.Hex))
	if err != nil || digest.Algorithm != "sha256" {
		return file, err
	}
	return &verified{file, sha256.New(), digest}, nil
}

type verified struct {
	io.ReadCloser
	sum  hash.Hash
	want oci.Hash
}

func (v *verified) Read(p []byte) (int, error) {
	n, err := v.ReadCloser.Read(p)
	if v.sum.Write(p[:n]); errors.Is(err, io.EOF) && hex.EncodeToString(v.sum.Sum(nil)) != v.want.Hex {
		err = fmt.Errorf("blob %s is damaged", v.want)
	}
	return n, err
}

func (l layout) image(options Options) (oci.Image, error) {
	index, err := readAll(l("index.json"))
	if err != nil {
		return nil, err
	}
	found := map[oci.Hash]bool{}
	if err := l.collect(index, options.platform(), found, 0); err != nil {
		return nil, err
	} else if len(found) != 1 {
		return nil, fmt.Errorf("it holds %d images for %s, and must hold one", len(found), options.platform())
	}
	image := layoutImage{layout: l}
	for digest := range found {
		image.manifest, err = readAll(l.blob(digest))
	}
	if err != nil {
		return nil, err
	}
	return partial.CompressedToImage(image)
}

// collect notes the images of an index, and of those below it, that may be for a platform.
func (l layout) collect(text []byte, platform oci.Platform, found map[oci.Hash]bool, depth int) error {
	const maxDepth = 4
	index, err := oci.ParseIndexManifest(bytes.NewReader(text))
	if err != nil {
		return err
	}
	for _, child := range index.Manifests {
		switch {
		case child.Platform != nil && !child.Platform.Satisfies(platform):
		case child.MediaType.IsImage():
			found[child.Digest] = true
		case child.MediaType.IsIndex() && depth < maxDepth:
			if text, err = readAll(l.blob(child.Digest)); err == nil {
				err = l.collect(text, platform, found, depth+1)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// layoutImage is a [partial.CompressedImageCore].
type layoutImage struct {
	layout
	manifest []byte
}

func (i layoutImage) MediaType() (types.MediaType, error) { return types.OCIManifestSchema1, nil }
func (i layoutImage) RawManifest() ([]byte, error)        { return i.manifest, nil }

func (i layoutImage) Manifest() (*oci.Manifest, error) { return partial.Manifest(i) }

func (i layoutImage) RawConfigFile() ([]byte, error) {
	manifest, err := i.Manifest()
	if err != nil {
		return nil, err
	}
	return readAll(i.blob(manifest.Config.Digest))
}

func (i layoutImage) LayerByDigest(digest oci.Hash) (partial.CompressedLayer, error) {
	descriptor, err := partial.BlobDescriptor(i, digest)
	if err != nil {
		return nil, err
	}
	return layoutLayer{i.layout, descriptor}, nil
}

// layoutLayer is a [partial.CompressedLayer].
type layoutLayer struct {
	layout
	descriptor *oci.Descriptor
}

func (l layoutLayer) Digest() (oci.Hash, error)           { return l.descriptor.Digest, nil }
func (l layoutLayer) Size() (int64, error)                { return l.descriptor.Size, nil }
func (l layoutLayer) MediaType() (types.MediaType, error) { return l.descriptor.MediaType, nil }
func (l layoutLayer) Compressed() (io.ReadCloser, error)  { return l.blob(l.descriptor.Digest) }
