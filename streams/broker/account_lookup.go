package broker

import (
	"slices"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/streams"
)

// lookUpAccount returns the account that the connections of caller to group join.
func (b *Broker) lookUpAccount(caller model.Caller, group string) (*server.Account, error) {
	accountName, err := b.accounts.resolveAccountName(group)
	if err != nil {
		return nil, err
	}
	return b.lookUpAccountByName(caller, accountName)
}

// lookUpAccountByName is lookUpAccount for the group whose account has the name groupAccountName.
func (b *Broker) lookUpAccountByName(caller model.Caller, groupAccountName string) (*server.Account, error) {
	key, err := b.accounts.issueGroupAccount(groupAccountName)
	if err != nil {
		return nil, err
	}
	groupAccount, err := b.loadAccount(key)
	if err != nil || caller.Group == "" {
		return groupAccount, err
	}
	if key, err = b.accounts.issueTokenAccount(caller, groupAccountName); err != nil {
		return nil, err
	}
	account, err := b.loadAccount(key)
	if err != nil {
		return nil, err
	}
	return account, b.importAllSubjects(account, groupAccount, caller)
}

// importAllSubjects adds the publish grant of [streams.AllSubjects] to the account of caller, if caller has one. A JWT
// cannot hold it, because it overlaps the other imports. Only the broker that a client is connected to applies imports,
// so the other brokers do not need it.
func (b *Broker) importAllSubjects(account, groupAccount *server.Account, caller model.Caller) error {
	grants := streams.ListPublishGrants(caller)
	index := slices.IndexFunc(grants, isGrantOfAllSubjects)
	if index < 0 {
		return nil
	}
	return b.addImportOnce(serviceImport{account, groupAccount, grants[index].TokenSubject, grants[index].GroupSubject})
}

// serviceImport passes the messages on importerSubject in the account importer to exporterSubject in exporter.
type serviceImport struct {
	importer, exporter               *server.Account
	importerSubject, exporterSubject string
}

// addImportOnce adds an import on this broker only, unless an earlier call has added it.
func (b *Broker) addImportOnce(imported serviceImport) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.addedImports[imported] {
		return nil
	}
	err := imported.importer.AddServiceImport(imported.exporter, imported.importerSubject, imported.exporterSubject)
	b.addedImports[imported] = err == nil
	return err
}
