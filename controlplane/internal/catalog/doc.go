// Package catalog owns a group's definitions and their layers.
//
// [Functions] is the registry of functions and scenes, which the other components read. [Catalog] applies the changes
// that involve several kinds of definition: manifests, deletions and their checks. It stores channels, connections
// and triggers itself, and passes jobs and alert rules to the components that run them.
package catalog
