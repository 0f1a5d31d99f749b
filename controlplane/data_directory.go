package controlplane

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"github.com/rondo/rondo/internal/model"
)

// openDataDirectory creates the data directory, locks it against other nodes, and reads or generates the admin token
// and the node's name.
func (n *Node) openDataDirectory() (err error) {
	if err := os.MkdirAll(n.config.Data, 0o700); err != nil {
		return fmt.Errorf("create the data directory: %w", err)
	}
	lock := flock.New(filepath.Join(n.config.Data, "node.lock"))
	if locked, err := lock.TryLock(); err != nil {
		return fmt.Errorf("lock the data directory: %w", err)
	} else if !locked {
		return fmt.Errorf("the data directory %s is in use by another node: "+
			"stop that node, or use another directory", n.config.Data)
	}
	n.cleanup.pushCleanup(func() { n.closeErr = errors.Join(n.closeErr, lock.Unlock()) })

	if n.adminToken, err = readOrCreateFile(n.TokenFile(), "rondo_"+rand.Text()); err == nil && n.config.Name == "" {
		n.config.Name, err = readOrCreateFile(filepath.Join(n.config.Data, "node.name"), model.GenerateUniqueName(""))
	}
	return cmp.Or(err, model.ValidateIdentifier("node", n.config.Name))
}

// readOrCreateFile returns the trimmed content of path. If the file is missing or empty, it writes initial to it with
// mode 0600 and returns initial.
func readOrCreateFile(path, initial string) (string, error) {
	stored, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	if text := strings.TrimSpace(string(stored)); text != "" {
		return text, nil
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return "", err
	}
	chmodErr := file.Chmod(0o600) // an existing empty file may have another mode
	_, err = file.WriteString(initial + "\n")
	return initial, errors.Join(chmodErr, err, file.Sync(), file.Close())
}
