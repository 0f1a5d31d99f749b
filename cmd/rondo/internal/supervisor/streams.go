package supervisor

import (
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// outputIdleTimeout is the read timeout after the tree has exited, for a pipe held open by an unrelated process.
	outputIdleTimeout = 100 * time.Millisecond
	// maxPipeBytes is the maximum amount of data buffered in a pipe when the last process of the tree exits.
	maxPipeBytes = 1 << 20
)

// streams holds the pipes of a program's standard input, output and error, indexed by file descriptor.
type streams struct {
	supervisorEnds, programEnds [3]*os.File
	readers                     sync.WaitGroup
	treeEnded                   atomic.Bool
}

func openStreams(cmd *exec.Cmd) (*streams, error) {
	s := new(streams)
	for descriptor := range s.programEnds {
		reader, writer, err := os.Pipe()
		if err != nil {
			s.close()
			return nil, err
		}
		if s.supervisorEnds[descriptor], s.programEnds[descriptor] = reader, writer; descriptor == 0 {
			s.supervisorEnds[descriptor], s.programEnds[descriptor] = writer, reader
		}
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = s.programEnds[0], s.programEnds[1], s.programEnds[2]
	return s, nil
}

// startCopying writes stdin to the program and passes its output to sendEvent. It returns a channel that is closed when
// standard output and standard error have both reached EOF.
func (s *streams) startCopying(stdin []byte, sendEvent func(event)) <-chan struct{} {
	closeFiles(s.programEnds)
	go func() {
		_, _ = s.supervisorEnds[0].Write(stdin) // a program need not read its input
		_ = s.supervisorEnds[0].Close()
	}()
	s.readers.Go(func() { s.copyPipe(s.supervisorEnds[1], func(data []byte) { sendEvent(event{Stdout: data}) }) })
	s.readers.Go(func() { s.copyPipe(s.supervisorEnds[2], func(data []byte) { sendEvent(event{Stderr: data}) }) })
	closed := make(chan struct{})
	go func() {
		s.readers.Wait()
		close(closed)
	}()
	return closed
}

func (s *streams) copyPipe(pipe *os.File, send func([]byte)) {
	buffer := make([]byte, 32<<10)
	for remainingBytes := maxPipeBytes; remainingBytes > 0; {
		// Each read has its own deadline, so that a slow parent loses no output.
		treeEnded := s.treeEnded.Load()
		if treeEnded {
			_ = pipe.SetReadDeadline(time.Now().Add(outputIdleTimeout))
		}
		count, err := pipe.Read(buffer)
		if count > 0 {
			send(buffer[:count])
		}
		if err != nil && (treeEnded || !os.IsTimeout(err)) {
			return
		}
		if treeEnded {
			remainingBytes -= count
		}
	}
}

// finishCopying returns when the buffered output has been sent. Call it after the process tree has ended.
func (s *streams) finishCopying() {
	s.treeEnded.Store(true)
	for _, pipe := range s.supervisorEnds[1:] {
		if pipe.SetReadDeadline(time.Now().Add(outputIdleTimeout)) != nil { // Windows pipes have no deadlines
			defer time.AfterFunc(lingerTimeout, func() { _ = pipe.Close() }).Stop()
		}
	}
	s.readers.Wait()
}

func (s *streams) close() {
	closeFiles(s.programEnds)
	closeFiles(s.supervisorEnds)
}

func closeFiles(files [3]*os.File) {
	for _, file := range files {
		_ = file.Close() // file may be nil or already closed
	}
}
