package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nats.go/micro"
)

// This file is the Go version of the subscriber program, which uses only a NATS client. The other versions are in
// examples/node/testdata and examples/python/testdata. The program receives a name and a JSON list of [subscription]
// values, and prints a line when all have started. The payload of a task selects what it does:
//
//	"ack"       acknowledge
//	"retry"     fail the first attempt with a delay of 100 ms
//	"reject"    fail permanently with the reason "bad input"
//	"slow"      send in-progress for 4 s, then reply
//	"update"    send a log line, progress and a checkpoint, then reply with the response to an empty update
//	"wait"      send progress until the task is cancelled
//	otherwise   reply with the program's name

// subscription describes one loop of the subscriber program.
type subscription struct {
	Style string `json:"style"`
	// Consumer is created with Subjects as its filters. It must exist if there are none.
	Consumer string   `json:"consumer"`
	Subjects []string `json:"subjects,omitempty"`
}

type subscriberProgram struct {
	name string
	conn *nats.Conn
}

// runSubscriberProgram returns only if a subscription cannot start.
func runSubscriberProgram(name, subscriptionsJSON string) error {
	conn, err := nats.Connect(os.Getenv("NATS_URL"), nats.Token(os.Getenv("RONDO_TOKEN")), nats.Name(name),
		nats.MaxReconnects(-1), nats.ReconnectWait(200*time.Millisecond))
	var subscriptions []subscription
	if err = errors.Join(err, json.Unmarshal([]byte(subscriptionsJSON), &subscriptions)); err != nil {
		return err
	}
	for _, s := range subscriptions {
		if err := (&subscriberProgram{name, conn}).subscribe(s); err != nil {
			return fmt.Errorf("subscribe with %+v: %w", s, err)
		}
	}
	logError(conn.Flush())
	fmt.Println("ready")
	select {}
}

func logError(err error) {
	if err != nil {
		log.Print(err)
	}
}

func (p *subscriberProgram) subscribe(s subscription) (err error) {
	switch s.Style {
	case "queue":
		_, err = p.conn.QueueSubscribe(s.Subjects[0], "workers", p.handleRequest)
	case "micro":
		endpoint := &micro.EndpointConfig{Subject: s.Subjects[0], Handler: micro.HandlerFunc(p.handleServiceRequest)}
		_, err = micro.AddService(p.conn, micro.Config{Name: "test", Version: "1.0.0", Endpoint: endpoint})
	case "push":
		legacy, _ := p.conn.JetStream() // cannot fail without options
		_, err = legacy.QueueSubscribe(s.Subjects[0], s.Consumer, func(msg *nats.Msg) {
			logError(msg.Respond(p.runTask(msg.Header, msg.Data)))
		}, nats.ManualAck())
	default:
		err = p.startPulling(s)
	}
	return err
}

func (p *subscriberProgram) startPulling(s subscription) (err error) {
	js, _ := jetstream.New(p.conn) // cannot fail without options
	var consumer jetstream.Consumer
	if ctx := context.Background(); len(s.Subjects) == 0 {
		consumer, err = js.Consumer(ctx, "RONDO_TASKS", s.Consumer)
	} else {
		config := jetstream.ConsumerConfig{Durable: s.Consumer, FilterSubjects: s.Subjects}
		consumer, err = js.CreateOrUpdateConsumer(ctx, "RONDO_TASKS", config)
	}
	if err != nil {
		return err
	}
	handleBatch := func(batch jetstream.MessageBatch, err error) {
		if logError(err); err == nil {
			for msg := range batch.Messages() {
				p.handleMessage(msg)
			}
			logError(batch.Error())
		}
	}
	var pullOnce func()
	switch s.Style {
	case "consume":
		// The client also repeats a lost pull when heartbeats are missing, but the node must not make it wait for that.
		exitWithoutHeartbeat := jetstream.ConsumeErrHandler(func(_ jetstream.ConsumeContext, err error) {
			if errors.Is(err, jetstream.ErrNoHeartbeat) {
				log.Fatal(err)
			}
		})
		_, err = consumer.Consume(p.handleMessage, jetstream.PullExpiry(time.Hour), exitWithoutHeartbeat)
		return err
	case "heartbeat":
		_, err = consumer.Consume(p.handleMessage, jetstream.PullExpiry(2*time.Second), jetstream.PullHeartbeat(time.Second))
		return err
	case "fetch":
		pullOnce = func() { handleBatch(consumer.Fetch(5, jetstream.FetchMaxWait(time.Second))) }
	case "no-wait":
		pullOnce = func() { handleBatch(consumer.FetchNoWait(5)) }
	case "next":
		pullOnce = func() {
			if msg, err := consumer.Next(jetstream.FetchMaxWait(time.Second)); err == nil {
				p.handleMessage(msg)
			}
		}
	default:
		return errors.New("the style is unknown")
	}
	go func() {
		for range time.Tick(100 * time.Millisecond) {
			pullOnce()
		}
	}()
	return nil
}

func (p *subscriberProgram) handleMessage(msg jetstream.Msg) {
	switch action := string(msg.Data()); {
	case action == `"ack"`:
		logError(msg.Ack())
	case action == `"retry"` && msg.Headers().Get("Rondo-Attempt") == "1":
		logError(msg.NakWithDelay(100 * time.Millisecond))
	case action == `"reject"`:
		logError(msg.TermWithReason("bad input"))
	default:
		for i := 0; i < 20 && action == `"slow"`; i++ {
			logError(msg.InProgress())
			time.Sleep(200 * time.Millisecond)
		}
		logError(p.conn.Publish(msg.Reply(), p.runTask(msg.Headers(), msg.Data())))
	}
}

func (p *subscriberProgram) handleRequest(msg *nats.Msg) {
	reply := &nats.Msg{Data: p.runTask(msg.Header, msg.Data)}
	if string(msg.Data) == `"reject"` {
		reply = &nats.Msg{Header: nats.Header{"Rondo-Error-Code": {"422"}, "Rondo-Error": {"bad input"}}}
	}
	logError(msg.RespondMsg(reply))
}

func (p *subscriberProgram) handleServiceRequest(request micro.Request) {
	if string(request.Data()) == `"reject"` {
		logError(request.Error("422", "bad input", nil))
	} else {
		logError(request.Respond(p.runTask(nats.Header(request.Headers()), request.Data())))
	}
}

// runTask returns the result of a task.
func (p *subscriberProgram) runTask(header nats.Header, payload []byte) []byte {
	sendUpdate := func(body string) []byte {
		subject := "rondo.default.attempt." + header.Get("Rondo-Task-Id") + "." + header.Get("Rondo-Attempt")
		reply, err := p.conn.Request(subject, []byte(body), time.Minute)
		if err != nil {
			log.Fatal(err)
		}
		return reply.Data
	}
	switch string(payload) {
	case `"update"`:
		sendUpdate(`{"log": "halfway", "progress": 50, "checkpoint": 7}`)
		return sendUpdate("")
	case `"wait"`:
		for string(sendUpdate(`{"progress": 1}`)) != `{"cancelled":true}` {
			time.Sleep(100 * time.Millisecond)
		}
	}
	return []byte(p.name)
}
