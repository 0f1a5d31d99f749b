// Package doccheck verifies that the links and the test name patterns in the repository's documentation, Makefile and
// CI scripts refer to targets that exist. It contains only tests.
package doccheck
