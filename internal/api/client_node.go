package api

import (
	"context"
	"net"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/rondo/rondo/internal/model"
)

// selectReadyNode rotates c.nodes until the first node is ready or is the last candidate. The check is needed because a
// suspended process still accepts connections, and a request that was sent to it is not safe to resend.
func (c *Client) selectReadyNode(ctx context.Context) {
	remainingCount := c.countNodes() - 1
	for ; remainingCount > 0 && !c.isNodeReady(ctx, c.getCurrentNode()); remainingCount-- {
		c.RotateNode()
	}
}

func (c *Client) isNodeReady(ctx context.Context, node *url.URL) bool {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, node.String()+"/readyz", nil)
	if err != nil {
		return false
	}
	response, err := c.httpClient.Do(request)
	return err == nil && response.Body.Close() == nil && response.StatusCode < http.StatusMultipleChoices
}

func (c *Client) getCurrentNode() *url.URL {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.nodes[0]
}

// RotateNode directs the next request to the next node, if the client has more than one.
func (c *Client) RotateNode() { c.moveNodeToBack(c.getCurrentNode()) }

// moveNodeToBack moves node to the end of c.nodes if it is still the first, and returns the number of nodes.
func (c *Client) moveNodeToBack(node *url.URL) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.nodes[0] == node {
		c.nodes = append(c.nodes[1:], node)
	}
	return len(c.nodes)
}

// GetConnection returns the parameters for connecting to the group over NATS, through a node that is not isolated if
// the client reaches one. It also adds the cluster's other nodes to the client's failover list.
func (c *Client) GetConnection(ctx context.Context) (ConnectionInfo, error) {
	connection, err := c.getCurrentConnection(ctx)
	for remainingCount := c.countNodes() - 1; connection.IsIsolated && remainingCount > 0; remainingCount-- {
		c.RotateNode()
		connection, err = c.getCurrentConnection(ctx)
	}
	return connection, err
}

func (c *Client) countNodes() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.nodes)
}

// getCurrentConnection is [Client.GetConnection] for the first node that responds.
func (c *Client) getCurrentConnection(ctx context.Context) (ConnectionInfo, error) {
	connection, err := c.callGroup[ConnectionInfo](ctx, http.MethodGet, "/connection", nil, nil)
	if host, port, _ := net.SplitHostPort(connection.Broker); host == "" {
		connection.Broker = net.JoinHostPort(c.getCurrentNode().Hostname(), port)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, text := range connection.Nodes {
		node, err := url.Parse(text)
		if err == nil && !slices.ContainsFunc(c.nodes, func(u *url.URL) bool { return u.Host == node.Host }) {
			c.nodes = append(c.nodes, node)
		}
	}
	return connection, err
}

// ListNodes returns the nodes that are registered in the ledger.
func (c *Client) ListNodes(ctx context.Context) (Page[Node], error) {
	return c.callNode[Page[Node]](ctx, http.MethodGet, "/v1/nodes", nil, nil)
}

// DeleteNode removes the registration of a node that is no longer running.
func (c *Client) DeleteNode(ctx context.Context, name string) (DeletedResource, error) {
	if err := model.ValidateIdentifier("node", name); err != nil {
		return DeletedResource{}, err
	}
	return c.callNode[DeletedResource](ctx, http.MethodDelete, "/v1/nodes/"+name, nil, nil)
}
