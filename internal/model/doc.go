// Package model defines the domain types that all parts of Rondo share, with their limits and validation.
package model
