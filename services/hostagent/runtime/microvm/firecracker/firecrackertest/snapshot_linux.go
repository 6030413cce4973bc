package firecrackertest

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"net/http"
	"os"

	"golang.org/x/sys/unix"
)

func (v *vmm) save(_ *http.Request, body []byte) error {
	var request struct {
		State  string `json:"snapshot_path"`
		Memory string `json:"mem_file_path"`
	}
	if err := json.Unmarshal(body, &request); err != nil {
		return err
	}
	if v.running {
		return errors.New("save/restore unavailable while running")
	}
	for _, end := range v.guestEnds {
		end.reset()
	}
	v.guestEnds = nil
	state, err := json.Marshal(v.devices)
	if err != nil {
		return err
	}
	sum := sha256.Sum256(state)
	if err := os.WriteFile(request.State, append(sum[:], state...), 0o666); err != nil {
		return err
	}
	memory, err := os.OpenFile(request.Memory, os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	_, err = memory.Write(v.machine.Memory)
	return errors.Join(err, memory.Truncate(v.MemoryMiB<<20), memory.Close())
}

func (v *vmm) load(_ *http.Request, body []byte) (err error) {
	var request struct {
		State  string `json:"snapshot_path"`
		Resume bool   `json:"resume_vm"`
		Memory struct {
			Path string `json:"backend_path"`
		} `json:"mem_backend"`
	}
	if err := json.Unmarshal(body, &request); err != nil {
		return err
	}
	if v.configured {
		return errors.New("loading a snapshot is not allowed after configuring boot-specific resources")
	}
	defer func() { v.doomed = err != nil }()
	file, err := os.ReadFile(request.State)
	if err != nil {
		return err
	}
	state := file[min(len(file), sha256.Size):]
	if sum := sha256.Sum256(state); !bytes.HasPrefix(file, sum[:]) {
		return errors.New("the snapshot's checksum is wrong")
	}
	if err := json.Unmarshal(state, &v.devices); err != nil {
		return err
	}
	memory, err := mapPrivately(request.Memory.Path, v.MemoryMiB<<20)
	if err != nil {
		return err
	}
	if v.Vsock != "" {
		if err := v.listen(v.Vsock); err != nil {
			return err
		}
	}
	return v.start(memory, request.Resume)
}

func mapPrivately(path string, size int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || info.Size() < size {
		return nil, errors.New("the memory file is smaller than the machine's memory")
	}
	return unix.Mmap(int(file.Fd()), 0, MemorySize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE)
}
