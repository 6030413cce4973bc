// Package image makes what a microVM boots, the same for every monitor: a kernel
// and an initrd from Debian's cloud kernel, and a read-only disk from a template.
package image

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"

	"github.com/glovebox-dev/glovebox/internal/channel"
	"github.com/glovebox-dev/glovebox/services/hostagent/template"
)

// The files of [Part].
const (
	KernelFile  = "/vmlinux"
	modulesFile = "/modules.cpio"
)

// Part is the kernel, and the modules that the guest needs.
var Part = template.Part{Name: "kernel", Package: "linux-image-cloud-amd64", Revision: 1, Make: func(unpacked, folder string) error {
	return errors.Join(writeKernel(unpacked, folder+KernelFile), writeModules(unpacked, folder+modulesFile))
}}

// modules are all that a guest can ever load. It has no driver for a network card.
var modules = []string{"virtio_mmio", "virtio_blk", "vmw_vsock_virtio_transport", "erofs", "overlay", "tun"}

// writeKernel takes the ELF program out of its self-extracting wrapper, which Firecracker cannot start.
func writeKernel(unpacked, path string) error {
	found, _ := filepath.Glob(unpacked + "/boot/vmlinuz-*")
	if len(found) != 1 {
		return fmt.Errorf("the package has %d kernels", len(found))
	}
	wrapped, err := os.ReadFile(found[0])
	if err != nil {
		return err
	}
	kernel, err := unwrap(wrapped)
	if err != nil {
		return fmt.Errorf("unpack %s: %w", filepath.Base(found[0]), err)
	}
	return writeShared(path, kernel)
}

func unwrap(wrapped []byte) ([]byte, error) {
	// Offsets in the x86 boot protocol's header.
	const setupSectors, magic, payloadOffset, payloadLength, headerEnd = 0x1f1, 0x202, 0x248, 0x24c, 0x250
	if len(wrapped) < headerEnd || !bytes.HasPrefix(wrapped[magic:], []byte("HdrS")) {
		return nil, errors.New("it is not an x86 kernel")
	}
	start := 512*(int(wrapped[setupSectors])+1) + int(binary.LittleEndian.Uint32(wrapped[payloadOffset:]))
	end := start + int(binary.LittleEndian.Uint32(wrapped[payloadLength:])) - 4 // The unpacked size comes last.
	if end < start || end > len(wrapped) {
		return nil, errors.New("it is cut short")
	}
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1))
	if err != nil {
		return nil, err
	}
	defer decoder.Close()
	return decoder.DecodeAll(wrapped[start:end], nil)
}

var dependsField = regexp.MustCompile("\x00depends=([^\x00]*)")

func writeModules(unpacked, path string) error {
	files := map[string]string{}
	err := filepath.WalkDir(unpacked+"/usr/lib/modules", func(path string, entry fs.DirEntry, err error) error {
		if name, ok := strings.CutSuffix(filepath.Base(path), ".ko.xz"); ok {
			files[strings.ReplaceAll(name, "-", "_")] = path
		}
		return err
	})
	if err != nil {
		return err
	}
	var cpio archive
	cpio.addFolder(filepath.Dir(channel.StageModules))
	var order []string
	var add func(names []string) error
	add = func(names []string) error {
		for _, name := range names {
			inside := filepath.Dir(channel.StageModules) + "/" + name
			if name == "" || slices.Contains(order, inside) {
				continue
			}
			module, err := readXZ(files[strings.ReplaceAll(name, "-", "_")])
			if err != nil {
				return fmt.Errorf("read the kernel's module %s: %w", name, err)
			}
			if match := dependsField.FindSubmatch(module); match != nil {
				if err := add(strings.Split(string(match[1]), ",")); err != nil {
					return err
				}
			}
			cpio.addFile(inside, module)
			order = append(order, inside)
		}
		return nil
	}
	if err := add(modules); err != nil {
		return err
	}
	cpio.addFile(channel.StageModules, []byte(strings.Join(order, "\n")))
	return writeShared(path, cpio.finish())
}

func readXZ(path string) ([]byte, error) {
	packed, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	reader, err := xz.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(reader)
}

// WriteInitrd joins the modules of the part in folder to the guest program and its stage.
func WriteInitrd(path, folder, guestProgram string) error {
	modules, err := os.ReadFile(folder + modulesFile)
	if err != nil {
		return err
	}
	guest, err := os.ReadFile(guestProgram)
	if err != nil {
		return err
	}
	var cpio archive
	for _, folder := range []string{"/dev", "/proc", "/sys", channel.KitPath, channel.StageTemplate, channel.StageDisk, channel.StageWork} {
		cpio.addFolder(folder)
	}
	cpio.addFile(channel.GuestPath, guest)
	cpio.addLink(channel.InitPath, channel.GuestPath)
	_ = os.Remove(path)
	return writeShared(path, append(modules, cpio.finish()...))
}

func writeShared(path string, content []byte) error {
	return errors.Join(os.WriteFile(path, content, 0o444), os.Chmod(path, 0o444))
}
