// Command request-subscriber runs the function greet of examples/subscribers.yaml as an ordinary NATS micro service.
// It needs a worker token in RONDO_TOKEN.
//
//	go run ./examples/request-subscriber
//	rondo submit greet '{"name": "Ada"}' --wait
package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"log"
	"os"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/micro"
)

func handleGreet(request micro.Request) {
	var payload struct{ Name string }
	err := json.Unmarshal(request.Data(), &payload)
	if err != nil || payload.Name == "" {
		err = request.Error("422", "payload.name must be a string", nil) // 422 is not retried
	} else {
		err = request.RespondJSON("Hello, " + payload.Name)
	}
	if err != nil {
		log.Print(err)
	}
}

func main() {
	url := cmp.Or(os.Getenv("NATS_URL"), "nats://127.0.0.1:7422")
	nc, err := nats.Connect(url, nats.Token(os.Getenv("RONDO_TOKEN")), nats.MaxReconnects(-1))
	if err != nil {
		log.Fatal(err)
	}
	endpoint := micro.EndpointConfig{Subject: "rondo.default.invoke.greet.*", Handler: micro.HandlerFunc(handleGreet)}
	if _, err := micro.AddService(nc, micro.Config{Name: "greeter", Version: "1.0.0", Endpoint: &endpoint}); err != nil {
		log.Fatal(err)
	}
	fmt.Println("waiting for tasks")
	select {}
}
