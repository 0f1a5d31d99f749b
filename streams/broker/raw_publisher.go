package broker

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"strconv"
	"sync"

	"github.com/nats-io/nats-server/v2/server"
)

// RawPublisher is an in-process connection that publishes messages with a preformatted block of headers. The client
// library cannot put a status in the first line of that block, where the Node.js and Java clients expect it.
// It is not safe for concurrent use.
type RawPublisher struct {
	broker *Broker
	// accountName is empty if the group does not exist.
	accountName string
	// conn is nil until the first flush, and after a failed one.
	conn    net.Conn
	pending []byte
	reader  sync.WaitGroup
}

// NewRawPublisher returns a publisher in the account of group. The caller must close it.
func (b *Broker) NewRawPublisher(group string) *RawPublisher {
	return &RawPublisher{broker: b, accountName: b.GetAccountName(group)}
}

// Publish queues a message until [RawPublisher.Flush]. reply may be empty. headerLines has the form of [AppendHeader].
// The subjects must contain no white space. A message whose subjects exceed the broker's control line is discarded.
func (p *RawPublisher) Publish(subject, reply string, headerLines, body []byte) {
	p.appendMessage(subject, reply, "", headerLines, body)
}

// PublishStatus queues a status message, such as "409 Leadership Change", until [RawPublisher.Flush].
func (p *RawPublisher) PublishStatus(subject, status string, headerLines []byte) {
	p.appendMessage(subject, "", " "+status, headerLines, nil)
}

// AppendHeader appends one header to headerLines. name and value must contain no line break.
func AppendHeader(headerLines []byte, name, value string) []byte {
	return append(append(append(append(headerLines, name...), ": "...), value...), lineEnd...)
}

// FitsControlLine reports whether a message can have these subjects. If not, the broker would close the connection.
func FitsControlLine(subject, reply string) bool {
	const sizeFieldBytes = 32
	return len(subject)+len(reply)+sizeFieldBytes <= server.MAX_CONTROL_LINE_SIZE
}

const lineEnd, headerVersion = "\r\n", "NATS/1.0"

func (p *RawPublisher) appendMessage(subject, reply, status string, headerLines, body []byte) {
	if !FitsControlLine(subject, reply) {
		return
	}
	headerBytes := len(headerVersion) + len(status) + len(headerLines) + 2*len(lineEnd)
	for _, part := range [...]string{
		"HPUB ", subject, " ", reply, " ", strconv.Itoa(headerBytes), " ", strconv.Itoa(headerBytes + len(body)), lineEnd,
		headerVersion, status, lineEnd,
	} {
		p.pending = append(p.pending, part...)
	}
	p.pending = append(append(append(append(p.pending, headerLines...), lineEnd...), body...), lineEnd...)
}

// Flush passes the queued messages to the broker. After an error they are lost, and the next call connects again.
func (p *RawPublisher) Flush() (err error) {
	if len(p.pending) == 0 {
		return nil
	}
	if p.conn == nil {
		err = p.connect()
	}
	if err == nil {
		_, err = p.conn.Write(p.pending)
	}
	if err != nil {
		p.Close()
	}
	const maxRetainedBytes = 1 << 20
	if p.pending = p.pending[:0]; cap(p.pending) > maxRetainedBytes {
		p.pending = nil
	}
	return err
}

func (p *RawPublisher) connect() error {
	if p.accountName == "" {
		return errors.New("the group has been deleted")
	}
	conn, err := p.broker.server.InProcessConn()
	if err != nil {
		return err
	}
	p.conn = conn
	p.reader.Go(func() { answerPings(conn) })
	options, _ := json.Marshal(server.ClientOpts{ // cannot fail: all fields are scalars
		Username: p.accountName, Password: p.broker.internalPassword, Headers: true,
	})
	_, err = fmt.Fprintf(conn, "CONNECT %s\r\n", options)
	return err
}

// answerPings reads conn until it is closed. An in-process connection does not interleave concurrent writes.
func answerPings(conn net.Conn) {
	for reader := bufio.NewReader(conn); ; {
		line, err := reader.ReadString('\n')
		if err == nil && line == "PING"+lineEnd {
			_, err = conn.Write([]byte("PONG" + lineEnd))
		}
		if err != nil {
			return
		}
	}
}

// Close closes the connection, and discards nothing that has been flushed.
func (p *RawPublisher) Close() {
	if p.conn != nil {
		_ = p.conn.Close() // closing a pipe cannot fail
		p.reader.Wait()
		p.conn = nil
	}
}

// FormatPendingHeaders returns the header lines of a status that ends a pull, with what the pull has not received.
func FormatPendingHeaders(messageCount, byteCount int) []byte {
	headerLines := AppendHeader(nil, server.JSPullRequestPendingMsgs, strconv.Itoa(messageCount))
	return AppendHeader(headerLines, server.JSPullRequestPendingBytes, strconv.Itoa(byteCount))
}
