package firecrackertest

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
)

const elfMagic = "\x7fELF"

var driveID = regexp.MustCompile(`^\w+$`)

// devices is what the API configures, and a snapshot keeps.
type devices struct {
	CPUs      int    `json:"vcpu_count"`
	MemoryMiB int64  `json:"mem_size_mib"`
	Kernel    string `json:"kernel_image_path"`
	Initrd    string `json:"initrd_path"`
	Arguments string `json:"boot_args"`
	CID       uint32 `json:"guest_cid"`
	Vsock     string `json:"uds_path"`
	Drives    []drive
}

type drive struct {
	ID       string `json:"drive_id"`
	Path     string `json:"path_on_host"`
	ReadOnly bool   `json:"is_read_only"`
	Root     bool   `json:"is_root_device"`
}

func (d drive) open() (*os.File, error) {
	if d.ReadOnly {
		return os.Open(d.Path)
	}
	return os.OpenFile(d.Path, os.O_RDWR, 0)
}

// vmm is one Firecracker process.
type vmm struct {
	guest Guest

	mutex sync.Mutex
	// resumed is signalled when running becomes true.
	resumed *sync.Cond
	devices
	configured, started, running bool
	// doomed ends the process after its reply.
	doomed  bool
	machine Machine
	// guestEnds are the guest's ends of the vsock connections since the last snapshot.
	guestEnds []*guestEnd
}

func newVMM(guest Guest) *vmm {
	v := &vmm{guest: guest, devices: devices{CPUs: 1, MemoryMiB: 128, Arguments: "reboot=k panic=1 nomodule 8250.nr_uarts=0"}}
	v.resumed = sync.NewCond(&v.mutex)
	return v
}

// change applies a request's body to the devices, if valid agrees with the outcome.
func (v *vmm) change(body []byte, valid func(devices) error) error {
	changed := v.devices
	if err := json.Unmarshal(body, &changed); err != nil {
		return err
	}
	if err := valid(changed); err != nil {
		return err
	}
	v.devices = changed
	return nil
}

func (v *vmm) setSize(_ *http.Request, body []byte) error {
	return v.change(body, func(d devices) error {
		if d.CPUs < 1 || d.CPUs > 32 {
			return errors.New("the number of vCPUs must be 1 to 32")
		} else if d.MemoryMiB == 0 {
			return errors.New("the memory size is invalid")
		}
		return nil
	})
}

func (v *vmm) setBootSource(_ *http.Request, body []byte) error {
	return v.change(body, func(d devices) error {
		if len(d.Arguments) >= 2048 || strings.ContainsFunc(d.Arguments, func(r rune) bool { return r < ' ' || r > '~' }) {
			return errors.New("the kernel command line is invalid")
		}
		if d.Initrd != "" {
			if err := closed(os.Open(d.Initrd)); err != nil {
				return err
			}
		}
		return closed(os.Open(d.Kernel))
	})
}

func closed(file *os.File, err error) error {
	if err != nil {
		return err
	}
	return file.Close()
}

func (v *vmm) setVsock(_ *http.Request, body []byte) error {
	return v.change(body, func(d devices) error {
		if d.CID < 3 {
			return errors.New("guest_cid must be at least 3")
		}
		return v.listen(d.Vsock)
	})
}

func (v *vmm) addDrive(r *http.Request, body []byte) error {
	var added drive
	if err := json.Unmarshal(body, &added); err != nil {
		return err
	}
	switch {
	case !driveID.MatchString(added.ID) || added.ID != r.PathValue("id"):
		return errors.New("the id is invalid, or is not the one in the path")
	case slices.ContainsFunc(v.Drives, func(d drive) bool { return d.ID == added.ID || d.Root && added.Root }):
		return errors.New("that drive, or a root drive, exists already")
	}
	if err := closed(added.open()); err != nil {
		return err
	}
	if added.Root {
		v.Drives = slices.Insert(v.Drives, 0, added)
	} else {
		v.Drives = append(v.Drives, added)
	}
	return nil
}

func (v *vmm) boot(*http.Request, []byte) error {
	if v.Kernel == "" {
		return errors.New("cannot start the microVM without kernel configuration")
	}
	kernel, err := os.Open(v.Kernel)
	if err != nil {
		return err
	}
	defer kernel.Close()
	magic := make([]byte, len(elfMagic))
	if _, err := kernel.ReadAt(magic, 0); err != nil || string(magic) != elfMagic {
		return errors.New("the kernel is not an ELF image")
	}
	return v.start(make([]byte, MemorySize), true)
}

func (v *vmm) start(memory []byte, running bool) error {
	v.machine = Machine{CPUs: v.CPUs, KernelArguments: v.Arguments, Memory: memory}
	for _, drive := range v.Drives {
		file, err := drive.open()
		if err != nil {
			return fmt.Errorf("drive %s: %w", drive.ID, err)
		}
		v.machine.Drives = append(v.machine.Drives, file)
	}
	v.started, v.running = true, running
	v.resumed.Broadcast()
	return nil
}

func (v *vmm) setState(_ *http.Request, body []byte) error {
	var request struct{ State string }
	if err := json.Unmarshal(body, &request); err != nil {
		return err
	}
	v.running = request.State == "Resumed"
	v.resumed.Broadcast()
	return nil
}

func (v *vmm) awaitRunning() {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	for !v.running {
		v.resumed.Wait()
	}
}
