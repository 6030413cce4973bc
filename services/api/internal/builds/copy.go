package builds

import (
	"archive/tar"
	"bufio"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/glovebox-dev/glovebox/internal/dockerfile"
	"github.com/glovebox-dev/glovebox/internal/layer"
	"github.com/glovebox-dev/glovebox/services/api/internal/templates"
)

// selection is what one COPY or ADD takes from the context.
type selection struct {
	sources []string
	// extract unpacks a source that is a tar archive, up to limit.
	extract bool
	limit   layer.Size
	// mode, if set, replaces each entry's permission bits.
	mode *int64
}

func problem(format string, args ...any) error {
	return &dockerfile.Error{Reason: fmt.Sprintf(format, args...)}
}

func (b *build) copy(ctx context.Context, in dockerfile.Instruction) error {
	scope := b.scope()
	words, err := in.Words(scope)
	if err != nil {
		return err
	} else if len(words) < 2 {
		return problem("%s takes one or more sources and a destination", in.Verb)
	} else if b.req.Context == "" {
		return problem("the build has no context to copy from")
	}
	owner, ownerErr := dockerfile.Expand(in.Flags["chown"], scope)
	mode, modeErr := dockerfile.Expand(in.Flags["chmod"], scope)
	chosen, err := choose(words[:len(words)-1], mode)
	if err := errors.Join(ownerErr, modeErr, err); err != nil {
		return err
	}
	chosen.extract, chosen.limit = in.Verb == "ADD", b.Templates.Limits.Template()
	files, err := b.Templates.UseLayer(ctx, b.caller.Tenant.Name, b.req.Context)
	if err != nil {
		return err
	}
	var oneFile bool
	write := func(to io.Writer, times bool) error {
		return b.Templates.ReadLayer(ctx, files, func(from *layer.Reader) (err error) {
			oneFile, err = chosen.write(to, from, times)
			return err
		})
	}
	// A fresh checkout has new times, and the same content.
	sum := sha256.New()
	if err := write(sum, false); err != nil {
		return err
	}
	written := words[len(words)-1]
	dest := b.absolute(written)
	if !oneFile || strings.HasSuffix(written, "/") || path.Base(written) == "." {
		dest += "/"
	}
	command := addCommand(dest, owner)
	return b.change(ctx, []any{command.Command, sum.Sum(nil)}, func() error {
		return b.exec(ctx, command, func(to io.Writer) error { return write(to, true) }, nil)
	})
}

func choose(sources []string, mode string) (chosen selection, _ error) {
	for _, source := range sources {
		clean := path.Clean("./" + source)
		switch _, err := path.Match(clean, ""); {
		case strings.Contains(source, "://") || strings.HasPrefix(source, "git@"):
			return chosen, problem("a source must be in the context; fetch a URL with RUN, under a policy that allows its host")
		case clean == ".." || strings.HasPrefix(clean, "../"):
			return chosen, problem("%.200q is outside the context", source)
		case err != nil:
			return chosen, problem("%.200q is not a valid pattern", source)
		}
		chosen.sources = append(chosen.sources, clean)
	}
	if mode != "" {
		bits, err := strconv.ParseUint(mode, 8, 12)
		if err != nil {
			return chosen, problem("--chmod takes an octal mode, such as 755")
		}
		chosen.mode = new(int64(bits))
	}
	return chosen, nil
}

// match returns an entry's name below the destination, and whether the source names the entry itself.
func match(source, name string) (below string, itself, ok bool) {
	if source == "." {
		return name, false, true
	}
	parts := strings.Split(name, "/")
	depth := strings.Count(source, "/") + 1
	if len(parts) < depth {
		return "", false, false
	}
	if ok, _ = path.Match(source, path.Join(parts[:depth]...)); len(parts) == depth {
		return path.Base(name), true, ok
	}
	return path.Join(parts[depth:]...), false, ok
}

// write packs the selected entries by their names below the destination, and reports whether they are just one file.
func (s selection) write(to io.Writer, from *layer.Reader, times bool) (oneFile bool, _ error) {
	out := tar.NewWriter(to)
	put := func(entry *tar.Header, content io.Reader) error {
		if !times {
			entry.ModTime = time.Unix(0, 0)
		}
		if s.mode != nil {
			entry.Mode = *s.mode
		}
		if err := out.WriteHeader(entry); err != nil {
			return err
		}
		_, err := io.Copy(out, content)
		return err
	}
	used, files, others := make([]bool, len(s.sources)), 0, 0
	for {
		entry, err := from.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return false, err
		}
		var name string
		var itself bool
		for i, source := range s.sources {
			if below, named, ok := match(source, entry.Name); ok {
				name, itself, used[i] = below, named, true
			}
		}
		if name == "" {
			continue
		} else if entry.Typeflag == tar.TypeLink {
			return false, problem("%.200q is a hard link in the context; pack it as a file", entry.Name)
		}
		entry.Name, entry.Uid, entry.Gid = name, 0, 0
		unpacked := false
		switch {
		case itself && entry.Typeflag == tar.TypeDir: // Only its content is copied.
		case itself && s.extract && entry.Typeflag == tar.TypeReg && isArchive(name):
			unpacked, err = true, s.unpack(from, put)
		default:
			err = put(entry, from)
		}
		if err != nil {
			return false, err
		} else if itself && !unpacked && entry.Typeflag != tar.TypeDir {
			files++
		} else {
			others++
		}
	}
	for i, source := range s.sources {
		if !used[i] && source != "." && (!strings.ContainsAny(source, "*?[") || files+others == 0) {
			return false, problem("%.200q is not in the context, or .dockerignore leaves it out", source)
		}
	}
	return files == 1 && others == 0, out.Close()
}

func isArchive(name string) bool {
	extension := path.Ext(name)
	return extension == ".tar" || extension == ".tgz" || path.Ext(strings.TrimSuffix(name, extension)) == ".tar" &&
		strings.Contains(" .gz .bz2 .zst .xz ", " "+extension+" ")
}

func (s selection) unpack(archive io.Reader, put func(*tar.Header, io.Reader) error) error {
	plain, err := templates.Decompress(archive, s.limit.Bytes)
	if err != nil {
		return err
	}
	defer plain.Close()
	for inner := layer.NewReader(bufio.NewReader(plain), s.limit); ; {
		entry, err := inner.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err == nil {
			err = put(entry, inner)
		}
		if err != nil {
			return err
		}
	}
}
