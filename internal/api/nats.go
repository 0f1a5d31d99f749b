package api

import (
	"context"

	"github.com/nats-io/nats.go"
)

// ConnectNATS returns a stock NATS connection to the broker of the node of c, with the token and the group of c.
func ConnectNATS(ctx context.Context, c *Client) (*nats.Conn, error) {
	connection, err := c.GetConnection(ctx)
	if err != nil {
		return nil, err
	}
	options := []nats.Option{nats.UserInfo(c.Group, c.Token)}
	if connection.TLS {
		options = append(options, nats.Secure(c.TLS))
	}
	return nats.Connect(connection.Broker, options...)
}
