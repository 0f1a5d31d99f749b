//go:build !linux

package testnet

import "os/exec"

// deferUserChange is never called, because [CheckSupport] fails on this platform.
func deferUserChange(*exec.Cmd) []string { return nil }
