// Command jetstream-subscriber runs the function scan of examples/subscribers.yaml with an ordinary JetStream consumer.
// It needs a worker token in RONDO_TOKEN. The arguments select the mode:
//
//	go run ./examples/jetstream-subscriber                                      # cluster mode, and any shard
//	go run ./examples/jetstream-subscriber host-1 rondo.default.broadcast.scan  # broadcasts; a name for each process
//	go run ./examples/jetstream-subscriber first rondo.default.tasks.scan.0     # pins shard 0
package main

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"os"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

func main() {
	url := cmp.Or(os.Getenv("NATS_URL"), "nats://127.0.0.1:7422")
	nc, err := nats.Connect(url, nats.Token(os.Getenv("RONDO_TOKEN")), nats.MaxReconnects(-1))
	if err != nil {
		log.Fatal(err)
	}
	js, err := jetstream.New(nc)
	if err != nil {
		log.Fatal(err)
	}

	var consumer jetstream.Consumer
	if len(os.Args) == 1 {
		consumer, err = js.Consumer(context.Background(), "RONDO_TASKS", "scan")
	} else {
		config := jetstream.ConsumerConfig{Durable: os.Args[1], FilterSubjects: os.Args[2:]}
		consumer, err = js.CreateOrUpdateConsumer(context.Background(), "RONDO_TASKS", config)
	}
	if err != nil {
		log.Fatal(err)
	}

	loop, err := consumer.Consume(func(msg jetstream.Msg) {
		fmt.Printf("task %s on %s: %s\n", msg.Headers().Get("Rondo-Task-Id"), msg.Subject(), msg.Data())
		if err := msg.Ack(); err != nil { // Nak retries the task, and Term fails it permanently
			log.Print(err)
		}
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("waiting for tasks")
	<-loop.Closed()
}
