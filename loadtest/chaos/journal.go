package chaos

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/rondo/rondo/internal/model"
)

// journalEntry is one line of a journal. Exactly one of its pointers is set.
type journalEntry struct {
	Task         model.TaskID  `json:"task"`
	Start        *handlerStart `json:"start,omitempty"`
	Delivery     *delivery     `json:"delivery,omitempty"`
	Confirmation *confirmation `json:"confirmation,omitempty"`
	Step         *stepEvent    `json:"step,omitempty"`
}

// stepEvent records a call of a step's function or, if IsReturn is set, the result that the handler has received.
type stepEvent struct {
	Name      string     `json:"name"`
	Attempt   int        `json:"attempt"`
	StartedAt model.Time `json:"startedAt"`
	IsReturn  bool       `json:"isReturn,omitempty"`
}

// handlerStart records one handler call.
type handlerStart struct {
	Attempt int        `json:"attempt"`
	At      model.Time `json:"at"`
}

// delivery records a message that a subscriber has received.
type delivery struct {
	Attempt int    `json:"attempt"`
	Subject string `json:"subject"`
	// Filter is the subject of the subscription or consumer. Consumer is empty for a core NATS subscription.
	Filter   string `json:"filter"`
	Consumer string `json:"consumer,omitempty"`
}

// confirmation records that the node has answered a subscriber's report of a successful attempt.
type confirmation struct {
	Attempt int        `json:"attempt"`
	At      model.Time `json:"at"`
}

const journalPrefix = "journal-"

// journal is the file in which one worker or subscriber process records what it observes. Writes are unbuffered, so
// SIGKILL cannot lose an entry after appendEntry has returned. It is safe for concurrent use.
type journal struct{ file *os.File }

func createJournal(directory string) (journal, error) {
	file, err := os.CreateTemp(directory, journalPrefix)
	return journal{file}, err
}

func (j journal) appendEntry(entry journalEntry) error { return json.NewEncoder(j.file).Encode(entry) }

// journalContent is the entries of all journals of a run, by task id.
type journalContent struct {
	starts        map[model.TaskID][]handlerStart
	deliveries    map[model.TaskID][]delivery
	confirmations map[model.TaskID][]confirmation
	stepEvents    map[model.TaskID][]stepEvent
}

func readJournals(directory string) (journalContent, error) {
	content := journalContent{
		map[model.TaskID][]handlerStart{}, map[model.TaskID][]delivery{}, map[model.TaskID][]confirmation{},
		map[model.TaskID][]stepEvent{},
	}
	files, err := os.ReadDir(directory)
	for i := 0; i < len(files) && err == nil; i++ {
		if name := files[i].Name(); strings.HasPrefix(name, journalPrefix) {
			err = content.readFile(filepath.Join(directory, name))
		}
	}
	return content, err
}

func (c journalContent) readFile(path string) error {
	data, err := os.ReadFile(path)
	// SIGKILL may truncate the last line.
	for line := range bytes.Lines(data[:bytes.LastIndexByte(data, '\n')+1]) {
		var entry journalEntry
		switch err := json.Unmarshal(line, &entry); {
		case err != nil:
			return fmt.Errorf("%s: %w", path, err)
		case entry.Start != nil:
			c.starts[entry.Task] = append(c.starts[entry.Task], *entry.Start)
		case entry.Delivery != nil:
			c.deliveries[entry.Task] = append(c.deliveries[entry.Task], *entry.Delivery)
		case entry.Step != nil:
			c.stepEvents[entry.Task] = append(c.stepEvents[entry.Task], *entry.Step)
		case entry.Confirmation != nil:
			c.confirmations[entry.Task] = append(c.confirmations[entry.Task], *entry.Confirmation)
		}
	}
	return err
}
