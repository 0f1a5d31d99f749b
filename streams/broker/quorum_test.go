package broker

import (
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/stretchr/testify/assert"
)

func TestFindPeerToRemoveOnlyWhenMajorityIsAtRisk(t *testing.T) {
	reachable := &server.PeerInfo{Name: "reachable", Active: time.Second}
	offline := &server.PeerInfo{Name: "offline", Offline: true}
	unresponsive := &server.PeerInfo{Name: "unresponsive", Active: time.Minute}
	isolated := &server.PeerInfo{Name: "isolated", Active: time.Hour}
	for name, testCase := range map[string]struct {
		followers []*server.PeerInfo
		expected  *server.PeerInfo
	}{
		"all three are reachable":      {[]*server.PeerInfo{reachable, reachable}, nil},
		"one of three is restarting":   {[]*server.PeerInfo{reachable, offline}, nil},
		"one has been replaced":        {[]*server.PeerInfo{reachable, offline, reachable}, offline},
		"one of five is unreachable":   {[]*server.PeerInfo{reachable, reachable, reachable, unresponsive}, nil},
		"two of five are unreachable":  {[]*server.PeerInfo{reachable, offline, unresponsive, reachable}, unresponsive},
		"two of five are isolated":     {[]*server.PeerInfo{reachable, isolated, isolated, reachable}, nil},
		"one is isolated, one offline": {[]*server.PeerInfo{reachable, isolated, offline, reachable}, offline},
	} {
		assert.Same(t, testCase.expected, findPeerToRemove(testCase.followers, func(name string) bool { return name == "isolated" }), name)
	}
}
