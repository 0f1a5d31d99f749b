package broker

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nkeys"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/streams"
)

// systemAccount is the name of the NATS system account. It is not a valid group name, so it cannot collide with one.
const systemAccount = "$SYS"

// unusedReplyLifetime is how long the broker keeps the reply subject that it creates for a token's pull of tasks.
// The node does not use that subject: it addresses the client's inbox.
const unusedReplyLifetime = time.Second

// generationSeparator cannot occur in a group's name.
const generationSeparator = "#"

// FormatAccountName returns the name of the account of a group. generation is the number of deleted groups that had the
// same name, so a group never shares an account, or any stream or message, with one of those.
func FormatAccountName(group string, generation int64) string {
	if generation == 0 {
		return group
	}
	return group + generationSeparator + strconv.FormatInt(generation, 10)
}

// accountResolver issues a NATS account for each group and for each token. Accounts are JWTs served by a resolver,
// because NATS can add no other kind of account to a running cluster. Clients never receive a JWT: they authenticate
// with a plain token.
type accountResolver struct {
	*server.MemAccResolver
	secret            string
	listGroups        func() []string
	findAccountName   func(group string) (string, bool)
	listCallers       func() []model.Caller
	operatorKeyPair   nkeys.KeyPair
	operatorPublicKey string

	mu        sync.Mutex
	groupKeys map[string]string // public keys, by account name
	// loadMu serializes [Broker.loadAccount].
	loadMu sync.Mutex
}

func newAccountResolver(config *Config) (a *accountResolver, err error) {
	a = &accountResolver{
		MemAccResolver: new(server.MemAccResolver), secret: config.Secret, groupKeys: map[string]string{},
		listGroups: config.ListGroups, listCallers: config.ListCallers, findAccountName: config.FindAccountName,
	}
	if a.operatorKeyPair, err = nkeys.FromRawSeed(nkeys.PrefixByteOperator, deriveKey(a.secret, "operator")); err != nil {
		return nil, err
	}
	a.operatorPublicKey, err = a.operatorKeyPair.PublicKey()
	return a, err
}

// Fetch implements [server.AccountResolver]. A key that is not stored may come from another broker of the cluster, so
// Fetch then issues the accounts of all groups, and of the token whose key matches.
func (a *accountResolver) Fetch(key string) (string, error) {
	if signedJWT, err := a.MemAccResolver.Fetch(key); err == nil {
		return signedJWT, nil
	}
	for _, accountName := range a.listGroups() {
		if _, err := a.issueGroupAccount(accountName); err != nil {
			return "", err
		}
	}
	for _, caller := range a.listCallers() {
		accountName, err := a.resolveAccountName(caller.Group)
		if err != nil || a.deriveTokenKey(caller, accountName) != key {
			continue
		}
		if _, err := a.issueTokenAccount(caller, accountName); err != nil {
			return "", err
		}
	}
	return a.MemAccResolver.Fetch(key)
}

// resolveAccountName returns the name of the account of the group that currently has the name group.
func (a *accountResolver) resolveAccountName(group string) (string, error) {
	if a.findAccountName == nil || group == systemAccount {
		return group, nil
	}
	if accountName, exists := a.findAccountName(group); exists {
		return accountName, nil
	}
	return "", model.NotFound.Errorf("there is no group %.100q", group)
}

// issueGroupAccount returns the public key of a group's account, and creates the account on first use.
func (a *accountResolver) issueGroupAccount(accountName string) (string, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if key, ok := a.groupKeys[accountName]; ok {
		return key, nil
	}
	keyPair, err := nkeys.FromRawSeed(nkeys.PrefixByteAccount, deriveKey(a.secret, "account "+accountName))
	if err != nil {
		return "", err
	}
	key, err := keyPair.PublicKey()
	if err != nil {
		return "", err
	}
	claims := jwt.NewAccountClaims(key)
	claims.Name, _, _ = strings.Cut(accountName, generationSeparator)
	if accountName != systemAccount {
		claims.Limits.JetStreamLimits = jwt.JetStreamLimits{
			MemoryStorage: jwt.NoLimit, DiskStorage: jwt.NoLimit, Streams: jwt.NoLimit, Consumer: jwt.NoLimit,
		}
		// These exports are public, but only the accounts that issueTokenAccount creates import them.
		claims.Exports.Add(
			&jwt.Export{Type: jwt.Service, Subject: streams.RequestPrefix + ">"},
			&jwt.Export{Type: jwt.Service, Subject: streams.ConsumerPrefix + "*.$JS.>"},
			&jwt.Export{
				Type: jwt.Service, Subject: jwt.Subject(streams.FormatTaskPullSubject("*", "*")),
				ResponseThreshold: unusedReplyLifetime,
			},
			&jwt.Export{Type: jwt.Stream, Subject: streams.DeliveryPrefix + ">"},
			&jwt.Export{Type: jwt.Stream, Subject: "rondo.>"},
			&jwt.Export{Type: jwt.Stream, Subject: streams.AllInboxes},
		)
		for source, destination := range streams.ListGroupMappings() {
			claims.AddMapping(jwt.Subject(source), jwt.WeightedMapping{Subject: jwt.Subject(destination)})
		}
	}
	signedJWT, err := claims.Encode(a.operatorKeyPair)
	if err != nil {
		return "", err
	}
	a.groupKeys[accountName] = key
	return key, a.Store(key, signedJWT)
}

// deriveTokenKey returns the public key of a token's account. The account signs nothing, so it needs no private key.
func (a *accountResolver) deriveTokenKey(caller model.Caller, groupAccountName string) string {
	identity := fmt.Sprintf("token %s %s %s", groupAccountName, caller.Name, caller.Roles)
	key, _ := nkeys.Encode(nkeys.PrefixByteAccount, deriveKey(a.secret, identity)) // fails only for an invalid prefix
	return string(key)
}

// issueTokenAccount returns the public key of a token's account, and creates the account on first use. The account
// imports the subjects that the token's roles grant.
func (a *accountResolver) issueTokenAccount(caller model.Caller, groupAccountName string) (string, error) {
	key := a.deriveTokenKey(caller, groupAccountName)
	if _, err := a.MemAccResolver.Fetch(key); err == nil {
		return key, nil
	}
	groupKey, err := a.issueGroupAccount(groupAccountName)
	if err != nil {
		return "", err
	}
	claims := jwt.NewAccountClaims(key)
	claims.Name = caller.Group // handleDisconnect finds the group by this name
	addImports := func(kind jwt.ExportType, grants []streams.Grant) {
		for _, grant := range grants {
			imported := &jwt.Import{
				Type: kind, Account: groupKey, Subject: jwt.Subject(grant.GroupSubject), Share: grant.IdentifiesClient,
			}
			if grant.TokenSubject != grant.GroupSubject {
				imported.LocalSubject = jwt.RenamingSubject(grant.TokenSubject)
			}
			claims.Imports.Add(imported)
		}
	}
	addImports(jwt.Service, slices.DeleteFunc(streams.ListPublishGrants(caller), isGrantOfAllSubjects))
	claims.Exports.Add(&jwt.Export{Type: jwt.Service, Subject: streams.AllInboxes}) // for [Broker.OpenPullInboxes]
	addImports(jwt.Stream, streams.ListSubscribeGrants(caller))
	signedJWT, err := claims.Encode(a.operatorKeyPair)
	if err != nil {
		return "", err
	}
	return key, a.Store(key, signedJWT)
}

func isGrantOfAllSubjects(grant streams.Grant) bool { return grant.TokenSubject == streams.AllSubjects }
