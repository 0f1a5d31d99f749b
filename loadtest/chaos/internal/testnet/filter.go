package testnet

import (
	"context"
	"encoding/json"
	"fmt"
	"net/netip"
	"strings"
)

// Action is what a [Rule] does with the packets that it matches.
type Action uint8

const (
	// Count forwards the packets, and only counts them.
	Count Action = iota
	// Drop discards the packets without notifying either host.
	Drop
	// DropData is like Drop for the TCP segments that complete a write. Handshakes and acknowledgements pass.
	DropData
	// DropEstablished is like Drop for the TCP connections that were opened before the rule was added. A stateful firewall
	// does this when it has lost its connection table.
	DropEstablished
	// Reset discards each TCP segment, and resets the connection at its sender.
	Reset
)

// Rule matches the packets that clients send to servers, or the replies of those servers.
type Rule struct {
	// An empty list matches all addresses or ports.
	Clients, Servers []netip.Addr
	ServerPorts      []int
	// If ClientPortMask is not 0, the rule matches only the TCP client ports that have one of its bits set.
	ClientPortMask uint16
	MatchesReplies bool
	Action         Action
}

// MatchBothDirections returns a rule for the requests of r, and one for its replies.
func (r Rule) MatchBothDirections() []Rule {
	rules := []Rule{r, r}
	rules[0].MatchesReplies, rules[1].MatchesReplies = false, true
	return rules
}

// formatStatements returns r in the syntax of nftables.
func (r Rule) formatStatements() string {
	client, server := "s", "d"
	if r.MatchesReplies {
		client, server = server, client
	}
	match := "meta protocol ip" + formatMatch("ip "+client+"addr", r.Clients) +
		formatMatch("ip "+server+"addr", r.Servers) + formatMatch("tcp "+server+"port", r.ServerPorts)
	if r.ClientPortMask != 0 {
		match += fmt.Sprintf(" tcp %sport & %d != 0", client, r.ClientPortMask)
	}
	const count, connection = " counter name matched", "ip saddr . tcp sport . ip daddr . tcp dport"
	switch r.Action {
	case Drop:
		return match + count + " drop"
	case DropData:
		return match + " tcp flags & psh != 0" + count + " drop"
	case DropEstablished:
		return match + " tcp flags & syn != 0 add @opened { " + connection + " }\n" +
			match + " " + connection + " != @opened" + count + " drop"
	case Reset:
		return match + " ip protocol tcp" + count + " reject with tcp reset"
	default:
		return match + count
	}
}

// formatMatch returns the condition that field has one of values, or "" if there are none.
func formatMatch[T any](field string, values []T) string {
	if len(values) == 0 {
		return ""
	}
	var texts []string
	for _, value := range values {
		texts = append(texts, fmt.Sprint(value))
	}
	return fmt.Sprintf(" %s { %s }", field, strings.Join(texts, ", "))
}

// formatTable returns an nftables table that applies rules to the packets that arrive on devices.
func formatTable(name string, devices []string, rules []Rule) string {
	var statements []string
	for _, r := range rules {
		statements = append(statements, r.formatStatements())
	}
	return fmt.Sprintf(`table netdev %s {
	counter matched {}
	set opened { type ipv4_addr . inet_service . ipv4_addr . inet_service; flags dynamic; size 1000000; }
	chain filter {
		type filter hook ingress devices = { %s } priority 0;
		%s
	}
}
`, name, strings.Join(devices, ", "), strings.Join(statements, "\n"))
}

// Filter is a list of rules that is in force on the bridge. Filters are independent of each other.
type Filter struct {
	bridge    *namespace
	tableName string
}

// AddFilter puts rules in force atomically.
func (n *Network) AddFilter(ctx context.Context, rules ...Rule) (*Filter, error) {
	f := &Filter{bridge: n.bridge, tableName: fmt.Sprint("filter", n.filterCount.Add(1))}
	var ports []string
	for _, h := range n.hosts {
		ports = append(ports, h.bridgePort)
	}
	_, err := n.bridge.runProgram(ctx, formatTable(f.tableName, ports, rules), "nft", "--file", "-")
	return f, err
}

// CountPackets returns the number of packets to which f has applied an action.
func (f *Filter) CountPackets(ctx context.Context) (packetCount int, err error) {
	output, err := f.bridge.runProgram(ctx, "", "nft", "--json", "list", "counter", "netdev", f.tableName, "matched")
	if err != nil {
		return 0, err
	}
	var listing struct {
		Nftables []struct{ Counter struct{ Packets int } }
	}
	err = json.Unmarshal(output, &listing)
	for _, object := range listing.Nftables {
		packetCount += object.Counter.Packets
	}
	return packetCount, err
}

// Remove ends the effect of f.
func (f *Filter) Remove(ctx context.Context) error {
	_, err := f.bridge.runProgram(ctx, "", "nft", "delete", "table", "netdev", f.tableName)
	return err
}
