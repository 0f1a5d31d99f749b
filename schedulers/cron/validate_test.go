package cron_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rondo/rondo/internal/manifest"
	"github.com/rondo/rondo/schedulers/cron"
)

func TestValidateAppliesToEveryCronKeyOfManifest(t *testing.T) {
	for text, expectedLocation := range map[string]string{
		"jobs:\n- name: a\n  cron: 0 0 30 2 *":                 "m.yaml:3: jobs[0].cron: ",
		"jobs:\n- name: a\n  cron: TZ=UTC 0 0 30 2 *":          "m.yaml:3: jobs[0].cron: ",
		"jobs:\n- name: a\n  backoff: {cron: 0 0 30 2 *}":      "m.yaml:3: jobs[0].backoff: ",
		"workflows:\n- name: a\n  cron: 0 0 30 2 *":            "m.yaml:3: workflows[0].cron: ",
		"functions:\n- name: a\n  backoff: {cron: 0 0 30 2 *}": "m.yaml:3: functions[0].backoff: ",
		"scenes:\n- name: a\n  backoff: {cron: 0 0 30 2 *}":    "m.yaml:3: scenes[0].backoff: ",
	} {
		_, err := manifest.Parse("m.yaml", []byte(text), cron.Validate)
		assert.ErrorContains(t, err, expectedLocation+`"0 0 30 2 *" can never fire`, text)
	}
}
