package proc

import (
	"cmp"
	"errors"
	"io"
	"os"
	"sync"
	"syscall"
	"time"
)

// pipes are a child's standard streams. os/exec would wait for every holder of
// a pipe to close it, and a server left in the background never does.
type pipes struct {
	// streams are the ends that the child gets.
	streams [3]*os.File
	stdin   *os.File
	outputs []*output
	wg      sync.WaitGroup
}

type output struct {
	from   *os.File
	to     io.Writer
	closed bool
	err    error
}

var buffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}

// connect makes the streams of a child. active is called whenever the child prints.
func connect(c Cmd, active func()) (_ *pipes, err error) {
	p := new(pipes)
	defer func() {
		if err != nil {
			p.closeChildEnds()
			_ = p.finish(c.Group)
		}
	}()
	p.streams[1], err = p.read(c.Stdout, active)
	if err != nil {
		return nil, err
	}
	p.streams[2], err = p.read(c.Stderr, active)
	if err != nil {
		return nil, err
	}
	if c.Stdin == "" {
		p.streams[0], err = os.Open(os.DevNull)
		return p, err
	}
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	p.streams[0] = r
	p.stdin = w
	p.wg.Go(func() {
		// A child is free not to read its input.
		_, _ = io.WriteString(w, c.Stdin)
		_ = w.Close()
	})
	return p, nil
}

func (p *pipes) read(to io.Writer, active func()) (*os.File, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	if to == nil {
		to = io.Discard
	}
	out := &output{from: r, to: to}
	p.outputs = append(p.outputs, out)
	p.wg.Go(func() { out.copy(active) })
	return w, nil
}

// closeChildEnds closes lump's copies of the ends that the child has inherited.
func (p *pipes) closeChildEnds() {
	for _, f := range p.streams {
		_ = f.Close()
	}
}

// finish collects what the exited child wrote. A pipe that something still
// holds passes to the group, so that its writer does not die of SIGPIPE.
func (p *pipes) finish(g *Group) error {
	if p.stdin != nil {
		_ = p.stdin.Close()
	}
	for _, out := range p.outputs {
		_ = out.from.SetReadDeadline(time.Now())
	}
	p.wg.Wait()
	var err error
	for _, out := range p.outputs {
		_ = out.from.SetReadDeadline(time.Time{})
		out.drain()
		if out.closed {
			_ = out.from.Close()
		} else {
			g.discard(out.from)
		}
		err = cmp.Or(err, out.err)
	}
	return err
}

func (o *output) copy(active func()) {
	buf := buffers.Get().(*[64 << 10]byte)
	defer buffers.Put(buf)
	for {
		n, err := o.from.Read(buf[:])
		if err != nil {
			o.closed = errors.Is(err, io.EOF)
			return
		}
		active()
		o.write(buf[:n])
	}
}

// drain takes what is in the pipe now, without waiting for more.
func (o *output) drain() {
	const largestPipe = 1 << 20
	raw, err := o.from.SyscallConn()
	if o.closed || err != nil {
		return
	}
	buf := buffers.Get().(*[64 << 10]byte)
	defer buffers.Put(buf)
	_ = raw.Read(func(fd uintptr) bool {
		for total := 0; total < largestPipe; {
			n, err := syscall.Read(int(fd), buf[:])
			if errors.Is(err, syscall.EINTR) {
				continue
			}
			if n <= 0 {
				o.closed = err == nil
				break
			}
			o.write(buf[:n])
			total += n
		}
		return true
	})
}

// write keeps reading after an error, because a child blocks on a full pipe.
func (o *output) write(b []byte) {
	if o.err == nil {
		_, o.err = o.to.Write(b)
	}
}
