package spawner

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"syscall"
)

// A request is the first message of a connection. An empty one only asks for a reply.
type request struct {
	// Argv, Env and Dir describe a process to start. Its three streams come with the message.
	Argv, Env []string
	Dir       string
	// Tied kills the process's group when the connection ends.
	Tied bool
	// Listen is a TCP address to listen on.
	Listen string
}

// A reply comes with a handle of the process, or with the listener. For a process,
// the client then confirms, and a second reply has the Status.
type reply struct {
	NotOnPath bool
	Errno     syscall.Errno
	Status    syscall.WaitStatus
}

const (
	lengthSize     = 4
	largestMessage = 16 << 20
	mostFiles      = 3
)

// send writes a message: its length, which carries the files, and then its value.
func send[T request | reply](conn *net.UnixConn, value T, fds ...int) error {
	var body bytes.Buffer
	if err := gob.NewEncoder(&body).Encode(value); err != nil {
		return err
	}
	var rights []byte
	if len(fds) > 0 {
		rights = syscall.UnixRights(fds...)
	}
	if _, _, err := conn.WriteMsgUnix(binary.BigEndian.AppendUint32(nil, uint32(body.Len())), rights, nil); err != nil {
		return err
	}
	_, err := body.WriteTo(conn)
	return err
}

// receive reads a message. The caller closes its files.
func receive[T request | reply](conn *net.UnixConn) (value T, fds []int, err error) {
	length := make([]byte, lengthSize)
	control := make([]byte, syscall.CmsgSpace(mostFiles*4))
	n, controlSize, _, _, err := conn.ReadMsgUnix(length, control)
	if err != nil {
		return value, nil, err
	}
	if messages, _ := syscall.ParseSocketControlMessage(control[:controlSize]); len(messages) > 0 {
		fds, _ = syscall.ParseUnixRights(&messages[0]) // Callers count the files.
	}
	size := binary.BigEndian.Uint32(length)
	if n < lengthSize || size > largestMessage {
		return value, fds, io.ErrUnexpectedEOF
	}
	body := make([]byte, size)
	if _, err := io.ReadFull(conn, body); err != nil {
		return value, fds, err
	}
	err = gob.NewDecoder(bytes.NewReader(body)).Decode(&value)
	return value, fds, err
}

func closeAll(fds []int) {
	for _, fd := range fds {
		_ = syscall.Close(fd)
	}
}

// at calls open with a short address of a socket, whose own path may be longer than
// the 107 bytes that an address can have.
func at[T any](socket string, open func(*net.UnixAddr) (T, error)) (result T, err error) {
	folder, err := os.Open(filepath.Dir(socket))
	if err != nil {
		return result, err
	}
	defer folder.Close()
	return open(&net.UnixAddr{Net: "unix", Name: fmt.Sprintf("/proc/self/fd/%d/%s", folder.Fd(), filepath.Base(socket))})
}
