package files

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

const ddPath = "/bin/dd"

// writeUninterrupted appends content to file, which has fileSize bytes, so that killing this process leaves all of
// content or none. Linux ends a write at the next page boundary when its process is killed, so a write that crosses
// one is made by dd, in a session of its own, once all of content is in its input file.
func writeUninterrupted(file *os.File, fileSize int64, content []byte) error {
	pageSize := int64(os.Getpagesize())
	if fileSize%pageSize+int64(len(content)) <= pageSize || unix.Access(ddPath, unix.X_OK) != nil {
		_, err := file.Write(content)
		return err
	}
	fd, err := unix.MemfdCreate("append", unix.MFD_CLOEXEC)
	if err != nil {
		return os.NewSyscallError("memfd_create", err)
	}
	input := os.NewFile(uintptr(fd), "append")
	defer input.Close()
	if _, err := input.WriteAt(content, 0); err != nil {
		return err
	}
	// One block is one write, so the lines of another appending process cannot end up inside content.
	cmd := exec.Command(ddPath, "bs="+strconv.Itoa(len(content)))
	var stderr bytes.Buffer
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.Env = input, file, &stderr, []string{}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Run(); err != nil {
		reason, _, _ := bytes.Cut(stderr.Bytes(), newline())
		return fmt.Errorf("nothing was appended: %s (%w)", reason, err)
	}
	return nil
}
