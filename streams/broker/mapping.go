package broker

import (
	"strconv"
	"strings"

	"github.com/rondo/rondo/internal/model"
)

// AddSubjectPrefix prepends prefix to the subject of each message that matches pattern in the account of group. It
// applies only to the clients of this broker, including those of the group's tokens, and not to messages from other
// brokers. If several patterns match, the one that was added first applies, so an empty prefix exempts a pattern.
func (b *Broker) AddSubjectPrefix(group, pattern, prefix string) error {
	account, err := b.lookUpAccount(model.Caller{}, group)
	if err != nil {
		return err
	}
	return account.AddMapping(pattern, prefix+numberWildcards(pattern))
}

// numberWildcards replaces each * in pattern with the placeholder for its value in a subject transform.
func numberWildcards(pattern string) string {
	tokens, wildcardCount := strings.Split(pattern, "."), 0
	for i, token := range tokens {
		if token == "*" {
			wildcardCount++
			tokens[i] = "$" + strconv.Itoa(wildcardCount)
		}
	}
	return strings.Join(tokens, ".")
}

// enableMappingsOnFirstRead makes mappings apply to a message that a client sends in one write with its CONNECT. The
// server decides before each read whether to apply mappings, and a new client is still in the global account then.
func (b *Broker) enableMappingsOnFirstRead() error {
	return b.server.GlobalAccount().AddMapping("unused", "unused")
}
